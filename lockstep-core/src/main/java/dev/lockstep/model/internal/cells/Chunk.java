package dev.lockstep.model.internal.cells;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.IntConsumer;
import java.util.function.IntPredicate;

/**
 * Some rows of a table, as columns. It is what readers give, and what surveys and encoders take.
 */
public record Chunk(int rows, List<Values> columns, RowLocations places) {
  public static int rowsOf(List<Chunk> chunks) {
    int rows = 0;
    for (Chunk chunk : chunks) {
      rows += chunk.rows;
    }
    return rows;
  }

  public Values column(int index) {
    return columns.get(index);
  }

  /** The same rows, with other columns. */
  public Chunk with(List<Values> others) {
    return new Chunk(rows, others, places);
  }

  /** The same rows, as those of a file in this folder. */
  public Chunk in(Path folder) {
    return new Chunk(rows, columns, places.in(folder));
  }

  /** The rows that pass, which are asked in order. */
  public Chunk filter(IntPredicate keeps) {
    int[] kept = new int[rows];
    int count = 0;
    for (int row = 0; row < rows; row++) {
      if (keeps.test(row)) {
        kept[count++] = row;
      }
    }
    return count == rows ? this : select(Arrays.copyOf(kept, count));
  }

  /** A view of so many rows from {@code row} on. */
  public Chunk slice(int row, int count) {
    List<Values> views = new ArrayList<>(columns.size());
    columns.forEach(column -> views.add(column.slice(row, count)));
    return new Chunk(count, views, places.slice(row, count));
  }

  /**
   * Does {@code work} for each of so many indices. Of those that throw a {@link BadCell}, it
   * reports the one in the earliest row, so that the error does not depend on where a chunk ends.
   */
  public void forEachColumn(int count, int startAt, IntConsumer work) {
    BadCell earliest = null;
    int culprit = 0;
    for (int turn = 0; turn < count; turn++) {
      int column = (startAt + turn) % count;
      try {
        work.accept(column);
      } catch (BadCell e) {
        if (earliest == null
            || e.row() < earliest.row()
            || (e.row() == earliest.row() && column < culprit)) {
          earliest = e;
          culprit = column;
        }
      }
    }
    if (earliest != null) {
      throw earliest.at(places.of(earliest.row()));
    }
  }

  /** These rows, in this order. */
  Chunk select(int... wanted) {
    return new Chunk(
        wanted.length,
        columns.stream().map(column -> column.select(wanted)).toList(),
        places.select(wanted));
  }
}
