package dev.lockstep.train;

import dev.lockstep.cluster.Layout;
import dev.lockstep.nn.Module;

/** A run in progress, as its listeners see it. */
public final class Training {
  private final Module model;
  private final Layout layout;
  private final int epochs;
  private final long stepsPerEpoch;
  private volatile boolean stopped;

  Training(Module model, Layout layout, int epochs, long stepsPerEpoch) {
    this.model = model;
    this.layout = layout;
    this.epochs = epochs;
    this.stepsPerEpoch = stepsPerEpoch;
  }

  /** A listener may read it, run it, and freeze or thaw parameters that were trainable at first. */
  public Module model() {
    return model;
  }

  public Layout layout() {
    return layout;
  }

  /** How many epochs run unless something stops them. */
  public int epochs() {
    return epochs;
  }

  public long stepsPerEpoch() {
    return stepsPerEpoch;
  }

  /** Ends the run after the current step, as if it were the last. Any thread may call it. */
  public void stop() {
    stopped = true;
  }

  boolean isStopped() {
    return stopped;
  }
}
