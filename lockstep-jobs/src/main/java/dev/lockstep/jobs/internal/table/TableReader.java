package dev.lockstep.jobs.internal.table;

import java.util.List;

/** An open file, whose columns are still to be chosen. */
public interface TableReader extends ChunkReader {
  /** About how many cells a chunk should have: enough to spread its fixed costs, and no more. */
  int CHUNK_CELLS = 1 << 19;

  /** All columns that can be selected. */
  List<String> names();

  /** Those of the {@link #names} that are learnt from unless the job says otherwise. */
  default List<String> inputs() {
    return names().stream().filter(name -> !name.isEmpty()).toList();
  }

  /** Whether the file declares a column to be lists of unsigned bytes. */
  default boolean holdsBytes(int column) {
    return false;
  }

  /** What to try if a column is not among the names: sentences, each after a space. */
  default String advice() {
    return "";
  }

  /** Call once, before {@link #next}: the columns of its chunks, in that order. One may repeat. */
  void select(int[] columns);
}
