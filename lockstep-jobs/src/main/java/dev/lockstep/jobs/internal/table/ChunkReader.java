package dev.lockstep.jobs.internal.table;

import dev.lockstep.internal.Notice;
import dev.lockstep.model.internal.cells.Chunk;
import dev.lockstep.model.internal.cells.Notation;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * One pass over some columns of one file, a {@link Chunk} at a time. One thread calls its methods,
 * and any threads run the tasks that it hands out.
 */
public interface ChunkReader extends AutoCloseable {
  /** Whether reading means parsing text, so that chunks are worth keeping for another pass. */
  default boolean parsesText() {
    return false;
  }

  /**
   * The task that makes the next chunk, or null at the end. This call does only what must be done
   * in order. Several tasks may then run at once and in any order, each once. A chunk may be empty.
   */
  @Nullable Supplier<Chunk> next();

  /** The share of the file that {@link #next} has handed out, from 0 to 1. */
  double progress();

  /**
   * Call it once all tasks have ended well. It throws for a fault that only the whole file shows.
   */
  default Findings finish() {
    return new Findings(List.of(), Map.of());
  }

  /** After a failure, tasks may still be running. They may then fail, but must end. */
  @Override
  void close();

  /**
   * What a pass over a file found out.
   *
   * @param remarks what was passed over, for the user to know
   * @param decimals as in {@link Notation}: the marks that the selected columns were read with
   * @param doubts by column, where a value was read with a mark that may be wrong
   */
  record Findings(List<Notice> remarks, Map<String, String> decimals, Map<String, Doubt> doubts) {
    public Findings(List<Notice> remarks, Map<String, String> decimals) {
      this(remarks, decimals, Map.of());
    }
  }

  /**
   * A value such as {@code 1.234}, which is an error if its column is one of numbers.
   *
   * @param contradicted false if it is an error only where the table's files differ in the mark
   */
  record Doubt(String message, boolean contradicted) {}
}
