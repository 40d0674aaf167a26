package dev.lockstep.train;

import dev.lockstep.train.internal.SampleStream;
import dev.lockstep.train.internal.checkpoint.RunControl;
import org.jspecify.annotations.Nullable;

/** Saves the model of a run that may never end, whenever it is due and has changed. */
final class InterimModels {
  private final SampleStream.@Nullable Models models;
  private final RunWeights weights;
  private final RunControl control;
  private long writtenAt = System.nanoTime();

  /** From 0 also in a resumed run, whose folder's model may be older than its checkpoint. */
  private long writtenStep;

  /** With null {@code models}, as on all ranks but the first, it does nothing. */
  InterimModels(SampleStream.@Nullable Models models, RunWeights weights, RunControl control) {
    this.models = models;
    this.weights = weights;
    this.control = control;
  }

  boolean isDue() {
    return models != null
        && control.steps() > writtenStep
        && System.nanoTime() - writtenAt >= models.every().toNanos();
  }

  void write() {
    if (models != null && control.steps() > writtenStep) {
      weights.show(models.write());
      writtenStep = control.steps();
      writtenAt = System.nanoTime();
    }
  }
}
