package dev.lockstep.train.internal;

import dev.lockstep.data.internal.SampleLayout;
import dev.lockstep.data.internal.Samples;
import dev.lockstep.train.internal.checkpoint.Checkpointed;
import java.time.Duration;
import java.util.List;
import java.util.Optional;

/**
 * One rank's samples of a stream. The loop's thread calls it. What it saves accounts for just the
 * samples that have been drawn.
 */
public interface SampleFeed extends Checkpointed, AutoCloseable {
  /** The same on every rank, and on any layout. */
  String describe();

  /**
   * Whether it reads a log that others keep. That may be idle for any time, and where the run began
   * in it is worth a checkpoint before the first step.
   */
  boolean readsLog();

  /** All ranks call it, once any checkpoint has been restored. */
  default void start() {}

  /** As {@link Samples#await}. The stream ends once all ranks say so at the same time. */
  Samples.Level await(long wanted, Duration most);

  Samples.Level level();

  /** No more than are available. */
  List<byte[]> draw(long count);

  SampleLayout layout();

  /** What all ranks are to {@link #hear} of this one before the next batch. */
  default byte[] report() {
    return new byte[0];
  }

  /** Every rank's report, and whether those are the last. It may fail the run. */
  default void hear(List<byte[]> reports, boolean drained) {}

  @Override
  default void close() {}

  @Override
  default Optional<String> divided() {
    return Optional.of("the stream");
  }
}
