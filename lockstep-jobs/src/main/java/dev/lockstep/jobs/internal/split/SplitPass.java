package dev.lockstep.jobs.internal.split;

import dev.lockstep.model.internal.cells.Chunk;
import java.util.List;
import java.util.function.LongToIntFunction;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** A {@link Split} as one scan of a table's files applies it. */
public final class SplitPass {
  private final Split split;
  private final List<String> columns;
  private final int place;
  private final LongToIntFunction parts;

  /** {@code wanted} are the cleaned columns that the scan is for. */
  public SplitPass(Split split, List<String> wanted) {
    this.split = split;
    columns =
        Stream.concat(wanted.stream(), split.column().filter(own -> !wanted.contains(own)).stream())
            .toList();
    place = split.column().map(columns::indexOf).orElse(-1);
    parts = split.parts(0);
  }

  /** The columns to scan: those wanted, and then the split's if they lack it. */
  public List<String> columns() {
    return columns;
  }

  /** Is called in the order of the rows. Any thread may then ask for their parts. */
  public Supplier<int[]> plan(List<Chunk> rows) {
    if (!split.numbersRows()) {
      return () -> partsOf(rows);
    }
    int[] found = partsOf(rows);
    return () -> found;
  }

  private int[] partsOf(List<Chunk> rows) {
    int[] found = new int[Chunk.rowsOf(rows)];
    int next = 0;
    for (Chunk chunk : rows) {
      for (long key :
          place < 0 ? new long[chunk.rows()] : CellKeys.of(chunk.column(place), split::key)) {
        found[next++] = parts.applyAsInt(key);
      }
    }
    return found;
  }
}
