package dev.lockstep.train;

import dev.lockstep.comm.internal.Group;
import dev.lockstep.train.internal.SampleStream;
import dev.lockstep.train.internal.checkpoint.RunControl;
import org.jspecify.annotations.Nullable;

/** Saves the model of a run that may never end, whenever it is due and has changed. */
final class InterimModels {
  private static final String PURPOSE = "an interim model";

  private final SampleStream.@Nullable Models models;
  private final RunWeights weights;
  private final RunControl control;
  private long writtenAt = System.nanoTime();

  /** From 0 also in a resumed run, whose folder's model may be older than its checkpoint. */
  private long writtenStep;

  /** Null unless the other ranks have to lend rank 0 their shares of the model. */
  private @Nullable Group lenders;

  /** With null {@code models}, as on all ranks but the first, it writes nothing. */
  InterimModels(SampleStream.@Nullable Models models, RunWeights weights, RunControl control) {
    this.models = models;
    this.weights = weights;
    this.control = control;
  }

  /** All ranks call it before the first step. */
  void start(Group ranks) {
    lenders = weights.showsTogether() && ranks.fromFirst(PURPOSE, models != null) ? ranks : null;
  }

  boolean isDue() {
    return agreed(
        models != null
            && control.steps() > writtenStep
            && System.nanoTime() - writtenAt >= models.every().toNanos());
  }

  void write() {
    if (agreed(models != null && control.steps() > writtenStep)) {
      weights.show(models != null ? models.write() : model -> {});
      writtenStep = control.steps();
      writtenAt = System.nanoTime();
    }
  }

  private boolean agreed(boolean own) {
    return lenders == null ? own : lenders.fromFirst(PURPOSE, own);
  }
}
