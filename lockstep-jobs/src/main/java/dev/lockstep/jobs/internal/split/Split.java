package dev.lockstep.jobs.internal.split;

import dev.lockstep.internal.Notice;
import java.io.Serializable;
import java.util.List;
import java.util.Optional;
import java.util.function.LongToIntFunction;
import org.jspecify.annotations.Nullable;

/**
 * Gives each labelled row of a table its part: {@link #TRAINING} or {@link #HELD_OUT}, or in a
 * cross-validation the number of its fold. It is immutable.
 */
public interface Split extends Serializable {
  int TRAINING = 0;
  int HELD_OUT = 1;

  /** The column that it looks at, if any. */
  Optional<String> column();

  /** All that matters of a cleaned cell of the {@link #column}. */
  long key(@Nullable Object cell);

  /**
   * For one pass over a partition, to be asked about each row's key in order. A table of files is
   * the one partition 0.
   */
  LongToIntFunction parts(int partition);

  /** False if a row's key alone decides its part, so that any thread may ask, in any order. */
  default boolean numbersRows() {
    return true;
  }

  /** What the user should know of it. */
  default List<Notice> remarks() {
    return List.of();
  }
}
