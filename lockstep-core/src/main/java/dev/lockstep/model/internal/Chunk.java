package dev.lockstep.model.internal;

import java.util.Arrays;
import java.util.List;
import java.util.function.IntPredicate;

/**
 * Some rows of a table, as columns. It is what readers give, and what surveys and encoders take.
 */
public record Chunk(int rows, List<Values> columns, Places places) {
  public Values column(int index) {
    return columns.get(index);
  }

  /** The same rows, with other columns. */
  public Chunk with(List<Values> others) {
    return new Chunk(rows, others, places);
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

  /** These rows, in this order. */
  public Chunk select(int... wanted) {
    return new Chunk(
        wanted.length,
        columns.stream().map(column -> column.select(wanted)).toList(),
        places.select(wanted));
  }
}
