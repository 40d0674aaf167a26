package dev.lockstep.jobs.internal.split;

import dev.lockstep.model.internal.cells.Chunk;
import java.io.Serializable;
import java.util.List;

/**
 * Counts what a {@link Split} depends on, in bounded memory. Any number of threads may add chunks,
 * in any order, with the same result.
 */
public interface SplitSurvey extends Serializable {
  /** The columns that chunks must start with. */
  List<String> columns();

  /** Takes cleaned rows that have their labels. */
  void add(Chunk rows);

  /** Adds a survey of the same kind, of later partitions. */
  void merge(SplitSurvey later);

  /**
   * Whether each partition's survey must be merged by itself, in order, into one that has no rows
   * of its own. Otherwise any order serves.
   */
  default boolean numbersRows() {
    return false;
  }

  /** After all rows. It throws if a part would be empty; {@code table} is what it calls them. */
  Split split(String table);
}
