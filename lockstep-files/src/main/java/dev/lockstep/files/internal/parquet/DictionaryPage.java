package dev.lockstep.files.internal.parquet;

import static dev.lockstep.files.internal.parquet.Unreadable.check;

import dev.lockstep.files.internal.parquet.PageReader.Page;
import dev.lockstep.model.internal.cells.Dictionary;
import java.util.Arrays;
import org.apache.parquet.format.Encoding;
import org.apache.parquet.format.SchemaElement;

/** The values that a column chunk's data pages refer to by index. */
final class DictionaryPage {
  private final int[] codes;
  private final long[] bits;
  private final Dictionary cells;

  /** Whether all have one code, as numbers mostly do. */
  private final boolean alike;

  /** Whether each one's code is its index, as those of texts are. */
  private final boolean indexed;

  DictionaryPage(Page page, SchemaElement leaf, LeafType type, Conversion conversion) {
    int count = page.header().dictionary_page_header.num_values;
    check(
        count >= 0 && count <= Math.max(2, page.data().remaining()),
        "a dictionary has more values than bytes");
    LeafBatch batch = LeafBatch.ofDistinct(count, type.isNumeric());
    ValueDecoder decoder = ValueDecoder.of(Encoding.PLAIN, leaf, page.data());
    conversion.read(decoder, batch, count, Long.MAX_VALUE);
    batch.size = count;
    cells = batch.finish().dictionary();
    codes = batch.codes;
    bits = batch.bits;
    alike = count > 0 && Arrays.equals(codes, 0, count - 1, codes, 1, count);
    indexed = cells.size() == count;
  }

  Dictionary cells() {
    return cells;
  }

  /** Replaces the indices in these entries' codes by what they stand for. */
  void lookUp(LeafBatch batch, int from, int to) {
    if (indexed) {
      checkBelow(codes.length, batch.codes, from, to);
      return;
    } else if (bits.length > 0) {
      gather(bits, batch.codes, batch.bits, from, to);
    }
    if (alike) {
      Arrays.fill(batch.codes, from, to, codes[0]);
    } else {
      gather(codes, batch.codes, from, to);
    }
  }

  private static void checkBelow(int limit, int[] indices, int from, int to) {
    int signs = 0;
    for (int i = from; i < to; i++) {
      signs |= indices[i] | (limit - 1 - indices[i]);
    }
    check(signs >= 0, "a value is not in its dictionary");
  }

  private static void gather(long[] values, int[] indices, long[] into, int from, int to) {
    for (int i = from; i < to; i++) {
      into[i] = values[indices[i]];
    }
  }

  private static void gather(int[] values, int[] indices, int from, int to) {
    for (int i = from; i < to; i++) {
      indices[i] = values[indices[i]];
    }
  }
}
