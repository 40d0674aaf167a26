package dev.lockstep.files.internal.parquet;

import static dev.lockstep.files.internal.parquet.Unreadable.check;
import static java.util.Objects.requireNonNull;

import dev.lockstep.files.internal.parquet.PageReader.Page;
import dev.lockstep.model.internal.cells.Values;
import java.io.IOException;
import java.util.Arrays;
import org.apache.parquet.format.PageType;
import org.jspecify.annotations.Nullable;

/** Decodes one leaf's column chunk, some rows at a time and in order. It holds one page. */
final class LeafReader {
  /** Entries are decoded in steps of at most this many, whatever a page claims to hold. */
  private static final int STEP = 1 << 14;

  /** Values that share prefixes can be far larger than their pages. */
  private static final long MOST_BATCH_BYTES = Runtime.getRuntime().maxMemory() / 4;

  private final Field leaf;
  private final LeafType type;
  private final boolean keepsLevels;
  private final PageReader pages;
  private final Conversion conversion;
  private @Nullable DictionaryPage dictionary;
  private @Nullable DataPage page;
  private long leftInChunk;
  private int leftInPage;
  private long batchBytes;
  private int[] definitions = {};

  /** A row's end shows only in the level after it, so these are read ahead. */
  private int[] repetitions = {};

  private int nextRepetition;
  private int endRepetition;
  private long row;

  /** {@code keepsLevels} must be true for a leaf within a list. */
  LeafReader(Field leaf, LeafType type, boolean keepsLevels, PageReader pages, long entries) {
    this.leaf = leaf;
    this.type = type;
    this.keepsLevels = keepsLevels;
    this.pages = pages;
    conversion = new Conversion(type);
    leftInChunk = entries;
  }

  /** The row that is being read, from 0. */
  long row() {
    return row;
  }

  /** Whether the rows that have been read took all of the chunk's values. */
  boolean isExhausted() {
    return leftInChunk == 0 && leftInPage == 0;
  }

  Entries read(int rows, int expectedEntries) throws IOException {
    long first = row;
    LeafBatch batch = new LeafBatch(expectedEntries, type.isNumeric(), keepsLevels);
    batchBytes = 0;
    if (leaf.repetition() == 0) {
      while (batch.size < rows) {
        check(leftInPage > 0 || nextPage(), "the column ends before its rows do");
        int count = Math.min(Math.min(rows - batch.size, leftInPage), STEP);
        take(batch, count);
        row += count;
      }
    } else {
      readLists(batch, rows);
    }
    Entries entries = new Entries(type, batch);
    if (conversion.metUndecodable()) {
      refuseUndecodable(entries, first);
    }
    return entries;
  }

  private void readLists(LeafBatch batch, int rows) throws IOException {
    long first = row;
    int begun = 0;
    while (nextRepetition < endRepetition || readRepetitions()) {
      int end = nextRepetition;
      for (; end < endRepetition && (repetitions[end] != 0 || begun < rows); end++) {
        begun += repetitions[end] == 0 ? 1 : 0;
      }
      int count = end - nextRepetition;
      row = first + Math.max(0, begun - 1);
      batch.makeRoom(count);
      narrow(repetitions, nextRepetition, batch.repetitions, batch.size, count);
      take(batch, count);
      nextRepetition = end;
      if (end < endRepetition) {
        break;
      }
    }
    check(begun == rows && batch.repetitions[0] == 0, "the column's lists do not fit its rows");
    row = first + rows;
  }

  private boolean readRepetitions() throws IOException {
    if (leftInPage == 0 && !nextPage()) {
      return false;
    }
    nextRepetition = 0;
    endRepetition = Math.min(leftInPage, STEP);
    repetitions = repetitions.length < endRepetition ? new int[endRepetition] : repetitions;
    requireNonNull(page).repetitions.read(repetitions, 0, endRepetition);
    return true;
  }

  /** Moves to the next page that has entries, if there is one. */
  private boolean nextPage() throws IOException {
    while (leftInPage == 0 && leftInChunk > 0) {
      Page next = pages.next();
      if (next.header().type == PageType.DICTIONARY_PAGE) {
        check(dictionary == null, "the column has two dictionaries");
        dictionary = new DictionaryPage(next, leaf.element(), type, conversion);
      } else if (next.header().type != PageType.INDEX_PAGE) {
        page = new DataPage(next, leaf);
        leftInPage = page.entries;
        leftInChunk -= leftInPage;
      }
    }
    return leftInPage > 0;
  }

  /** Adds the page's next entries. */
  private void take(LeafBatch batch, int count) {
    if (count == 0) {
      return;
    }
    DataPage from = requireNonNull(page);
    int present = readDefinitions(from.definitions, batch, count);
    if (present > 0 && from.holdsIndices()) {
      check(dictionary != null, "the column lacks its dictionary");
      from.indices().read(batch.codes, batch.size, present);
      requireNonNull(dictionary).lookUp(batch, batch.size, batch.size + present);
      batch.share(dictionary.cells(), count);
    } else if (present > 0) {
      batchBytes += conversion.read(from.values(), batch, present, MOST_BATCH_BYTES - batchBytes);
      if (batchBytes > MOST_BATCH_BYTES) {
        throw new Unreadable(
            "the values from this row on take more than a quarter of Java's heap. Raise -Xmx.");
      }
    }
    if (present < count) {
      spread(batch, present, count);
    }
    batch.size += count;
    leftInPage -= count;
  }

  /** Returns how many of the entries have a value. */
  private int readDefinitions(HybridDecoder levels, LeafBatch batch, int count) {
    int full = leaf.definition();
    if (full == 0 || levels.skipsRunOf(full, count)) {
      if (keepsLevels) {
        Arrays.fill(batch.definitions, batch.size, batch.size + count, (byte) full);
      }
      return count;
    }
    definitions = definitions.length < count ? new int[count] : definitions;
    levels.read(definitions, 0, count);
    if (keepsLevels) {
      narrow(definitions, 0, batch.definitions, batch.size, count);
    }
    return countOf(full, definitions, count);
  }

  /** Moves the values, which were read side by side, to their places among the nulls. */
  private void spread(LeafBatch batch, int present, int count) {
    int[] codes = batch.codes;
    long[] bits = batch.bits;
    int full = leaf.definition();
    int first = batch.size;
    for (int to = first + count - 1, from = first + present - 1; to > from; to--) {
      if (definitions[to - first] != full) {
        codes[to] = Values.MISSING;
      } else {
        if (bits.length > 0) {
          bits[to] = bits[from];
        }
        codes[to] = codes[from--];
      }
    }
  }

  private void refuseUndecodable(Entries entries, long firstRow) {
    long at = firstRow - 1;
    for (int i = 0; i < entries.values.size(); i++) {
      at += leaf.repetition() == 0 || entries.repetitions[i] == 0 ? 1 : 0;
      if (Conversion.UNDECODABLE.equals(entries.values.cell(i))) {
        row = at;
        throw new Unreadable("its text is not UTF-8, as Parquet's must be");
      }
    }
  }

  private static int countOf(int level, int[] levels, int count) {
    int found = 0;
    int signs = 0;
    for (int i = 0; i < count; i++) {
      found += levels[i] == level ? 1 : 0;
      signs |= level - levels[i];
    }
    check(signs >= 0, "a page's levels do not fit the schema");
    return found;
  }

  private static void narrow(int[] levels, int from, byte[] into, int at, int count) {
    for (int i = 0; i < count; i++) {
      into[at + i] = (byte) levels[from + i];
    }
  }
}
