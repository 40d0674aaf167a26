package dev.lockstep.model.internal.cells;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.ObjIntConsumer;

/** Collects rows of cells as a {@link Chunk}. It is used once, by one thread. */
public final class ChunkBuilder {
  private final ValuesBuilder[] columns;
  private int rows;

  public ChunkBuilder(int width, int expectedRows) {
    columns = new ValuesBuilder[width];
    Arrays.setAll(columns, column -> new ValuesBuilder(expectedRows));
  }

  /** Adds a row: {@code cell} is asked to add one value to each column, by its index. */
  public void add(ObjIntConsumer<ValuesBuilder> cell) {
    for (int column = 0; column < columns.length; column++) {
      cell.accept(columns[column], column);
    }
    rows++;
  }

  public int rows() {
    return rows;
  }

  public Chunk build(RowLocations places) {
    List<Values> built = new ArrayList<>(columns.length);
    for (ValuesBuilder column : columns) {
      built.add(column.build());
    }
    return new Chunk(rows, built, places);
  }
}
