package dev.lockstep.jobs.internal.table;

import java.util.List;
import org.jspecify.annotations.Nullable;

/** One pass over one file. Cells are the raw values that {@code Cells} reads. */
public interface Rows extends AutoCloseable {
  List<String> names();

  /** Whether the file declares a column to be lists of unsigned bytes. */
  default boolean holdsBytes(int column) {
    return false;
  }

  /** Call once, before {@link #next}: the columns that it delivers, in that order. */
  void select(int[] columns);

  /** What was passed over, for the user to know. Call it after {@link #select}. */
  default List<String> remarks() {
    return List.of();
  }

  /** What to try if a column is not among the names: sentences, each after a space. */
  default String advice() {
    return "";
  }

  /** Fills {@code cells} with the next row; false at the end. */
  boolean next(@Nullable Object[] cells);

  /** The file and the last row, for a message. */
  String where();

  @Override
  void close();
}
