package dev.lockstep.train;

import dev.lockstep.data.Batch;
import dev.lockstep.model.internal.columns.Features;
import dev.lockstep.train.internal.SampleStream;
import dev.lockstep.train.internal.checkpoint.Checkpointed;
import java.util.OptionalInt;
import org.jspecify.annotations.Nullable;

/** Where one rank's replicas get their training batches: a plan over a dataset, or a stream. */
interface BatchSource extends Checkpointed, AutoCloseable {
  /**
   * What a worker is to do next.
   *
   * @param slice this worker's, which may have no rows; null if there is no step to take now
   * @param votes those to take into the step, or else those of all ranks
   */
  record Next(@Nullable Batch slice, int votes) {}

  /** The same on every rank, and on any layout. */
  String describe();

  long stepsPerEpoch();

  /** For the replica's next step. All workers call it together, with their rank's votes. */
  Next next(Replica replica, int votes);

  /** The columns that still have to {@link Features#finish} each batch, if any. */
  default @Nullable Features unfinished() {
    return null;
  }

  /** Whether {@link #next} has found that no more will come. */
  default boolean isDrained() {
    return false;
  }

  /** How many samples wait in this rank's buffer, if there is one. */
  default OptionalInt buffered() {
    return OptionalInt.empty();
  }

  /** All ranks call it before the first step, once any checkpoint has been restored. */
  default void start() {}

  /** Whether a new run needs a checkpoint before its first step, to keep where it has begun. */
  default boolean savesAtStart() {
    return false;
  }

  /** How this rank is to save the model while the run goes on, if it is. */
  default SampleStream.@Nullable Models models() {
    return null;
  }

  @Override
  default void close() {}
}
