package dev.lockstep.train.internal;

import dev.lockstep.comm.internal.Group;
import dev.lockstep.data.Batch;
import dev.lockstep.data.Dataset;
import dev.lockstep.data.internal.SampleLayout;
import dev.lockstep.data.internal.Samples;
import dev.lockstep.model.internal.columns.Features;
import dev.lockstep.nn.Module;
import java.time.Duration;
import java.util.function.Consumer;
import java.util.function.Function;

/**
 * A stream that stands where a job's training rows do, so that every kind of task takes it as it
 * takes those. It has no rows to read by number: a trainer opens a feed on each rank, or on the
 * chief of parameter servers.
 *
 * @param fingerprint the same wherever the stream is
 * @param features those that finish each batch of samples
 */
public record SampleStream(
    String fingerprint,
    SampleLayout layout,
    Features features,
    Function<Group, SampleFeed> feed,
    Models models)
    implements Dataset {
  /** Rank 0 has {@code write} save the model so often, and when the run is suspended. */
  public record Models(Duration every, Consumer<Module> write) {}

  @Override
  public long size() {
    return Samples.ENDLESS;
  }

  @Override
  public Batch read(long[] rows) {
    throw new IllegalStateException("the samples of " + fingerprint + " have no numbers");
  }
}
