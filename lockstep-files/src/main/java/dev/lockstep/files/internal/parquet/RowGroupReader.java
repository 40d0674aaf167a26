package dev.lockstep.files.internal.parquet;

import static dev.lockstep.files.internal.parquet.Unreadable.check;
import static java.util.Objects.requireNonNull;

import dev.lockstep.BadInputException;
import dev.lockstep.internal.Disk;
import dev.lockstep.jobs.internal.table.TableReader;
import dev.lockstep.model.internal.cells.Chunk;
import dev.lockstep.model.internal.cells.RowLocations;
import dev.lockstep.model.internal.cells.Values;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.parquet.format.ColumnChunk;
import org.apache.parquet.format.ColumnMetaData;
import org.apache.parquet.format.Encoding;
import org.apache.parquet.format.RowGroup;
import org.jspecify.annotations.Nullable;

/**
 * Reads one row group as chunks, on any threads and in any order. A leaf can only be decoded from
 * start to end, so threads follow each other through the leaves, each of which has its own lock.
 */
final class RowGroupReader {
  private static final int CHUNK_BYTES = 1 << 23;

  /** Dates and times are objects, of which a chunk should not hold too many. */
  private static final int MOST_ROWS = 1 << 16;

  /** For lists, whose long ones may all be together, and texts that are stored by their endings. */
  private static final int MOST_ROWS_OF_UNKNOWN_SIZE = 1 << 12;

  /**
   * What is read, from which file.
   *
   * @param end where the file's pages end
   * @param leaves those of the {@code columns}, each once
   */
  record Selection(
      Path file, FileChannel channel, long end, List<Field> columns, List<Leaf> leaves) {}

  /** A leaf is {@code nested} if a list or a whole struct is put together from it. */
  record Leaf(Field field, LeafType type, boolean nested) {}

  private final Selection selection;
  private final long firstRow;
  private final long rows;
  private final double groupCells;
  private final int chunkRows;
  private final List<Cursor> cursors = new ArrayList<>();

  /** {@code firstRow} counts from 1. */
  RowGroupReader(Selection selection, RowGroup group, long firstRow) {
    this.selection = selection;
    this.firstRow = firstRow;
    rows = group.num_rows;
    double cells = 0;
    double bytes = 0;
    double most = (double) Math.min(rows, MOST_ROWS);
    for (Leaf leaf : selection.leaves()) {
      ColumnMetaData chunk = metadata(group.columns.get(leaf.field().firstLeaf()), leaf.field());
      cursors.add(new Cursor(leaf, chunk));
      cells += (double) chunk.num_values;
      bytes += (double) chunk.total_uncompressed_size;
      if (leaf.nested() || chunk.encodings.contains(Encoding.DELTA_BYTE_ARRAY)) {
        most = Math.min(most, MOST_ROWS_OF_UNKNOWN_SIZE);
      }
    }
    groupCells = cells;
    double chunks = Math.max(cells / TableReader.CHUNK_CELLS, bytes / CHUNK_BYTES);
    chunkRows = (int) Math.ceil(Math.min(most, (double) rows / chunks));
  }

  long rows() {
    return rows;
  }

  /** The rows of the chunk that starts at this row of the group. */
  int rowsFrom(long start) {
    return (int) Math.min(chunkRows, rows - start);
  }

  /** Call once for each chunk. */
  Chunk read(long start) {
    Map<Integer, Entries> leaves = new HashMap<>();
    for (Cursor cursor : cursors) {
      leaves.put(cursor.leaf.field().firstLeaf(), cursor.take(start));
    }
    List<Values> columns = new ArrayList<>();
    for (Field column : selection.columns()) {
      List<Entries> own = new ArrayList<>();
      for (int leaf = column.firstLeaf(); leaf < column.endLeaf(); leaf++) {
        own.add(requireNonNull(leaves.get(leaf)));
      }
      columns.add(
          column.kind() == Field.Kind.LEAF ? own.get(0).values : assemble(column, own, start));
    }
    return new Chunk(rowsFrom(start), columns, places(start));
  }

  private Values assemble(Field column, List<Entries> leaves, long start) {
    Assembly assembly = new Assembly(column, leaves);
    try {
      return assembly.run(rowsFrom(start));
    } catch (RuntimeException | OutOfMemoryError e) {
      throw Unreadable.of(e).at(places(start).of(assembly.row()), column.path());
    }
  }

  private ColumnMetaData metadata(ColumnChunk chunk, Field leaf) {
    try {
      if (chunk.isSetCrypto_metadata()) {
        throw new Unreadable("it is encrypted");
      } else if (chunk.isSetFile_path() && !chunk.file_path.isEmpty()) {
        throw new Unreadable("its values are in another file, which this one only describes");
      }
      check(
          chunk.isSetMeta_data() && chunk.meta_data.type == leaf.element().type,
          "the column does not fit the schema");
      return chunk.meta_data;
    } catch (Unreadable e) {
      throw e.at(places(0).of(0), leaf.path());
    }
  }

  private RowLocations places(long start) {
    return new RowLocations(selection.file() + ": row ", firstRow + start, null);
  }

  /** Hands out one leaf's share of each chunk. */
  private final class Cursor {
    private final Leaf leaf;
    private final ColumnMetaData chunk;

    /** By first row, what was decoded on the way to a later chunk, and is left for its own task. */
    private final Map<Long, Entries> decoded = new HashMap<>();

    private @Nullable LeafReader reader;
    private @Nullable BadInputException failure;
    private long next;

    Cursor(Leaf leaf, ColumnMetaData chunk) {
      this.leaf = leaf;
      this.chunk = chunk;
    }

    synchronized Entries take(long start) {
      while (next <= start && failure == null) {
        try {
          decoded.put(next, decodeNext());
          next += rowsFrom(next);
        } catch (IOException e) {
          failure = Disk.cannotRead(selection.file(), e);
        } catch (RuntimeException | OutOfMemoryError e) {
          long row = reader == null ? 0 : Math.min(reader.row(), rows - 1);
          failure = Unreadable.of(e).at(places(row).of(0), leaf.field().path());
        }
      }
      Entries entries = decoded.remove(start);
      if (entries == null) {
        throw requireNonNull(failure);
      }
      return entries;
    }

    private Entries decodeNext() throws IOException {
      if (reader == null) {
        PageReader pages = new PageReader(selection.channel(), chunk, selection.end());
        reader = new LeafReader(leaf.field(), leaf.type(), leaf.nested(), pages, chunk.num_values);
      }
      int count = rowsFrom(next);
      double share = Math.min(count / (double) rows, 2 * TableReader.CHUNK_CELLS / groupCells);
      int expected = (int) Math.ceil(share * (double) chunk.num_values);
      Entries entries = reader.read(count, Math.max(count, expected));
      if (next + count == rows) {
        check(reader.isExhausted(), "the column goes on after its rows end");
        reader = null;
      }
      return entries;
    }
  }
}
