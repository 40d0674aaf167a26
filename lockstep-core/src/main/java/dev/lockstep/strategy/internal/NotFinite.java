package dev.lockstep.strategy.internal;

import dev.lockstep.comm.internal.JointError;
import dev.lockstep.internal.Spelling;
import java.util.List;

/** Thrown by every worker together, before the weights change. */
final class NotFinite extends JointError {
  /**
   * {@code ranks} are those whose own loss or gradient is not finite, if there are several ranks.
   */
  NotFinite(double loss, List<String> ranks) {
    super(
        (Double.isFinite(loss)
                ? "the loss is " + (float) loss + ", but its gradient is not finite"
                : "the loss is " + loss + ", which is not finite")
            + (ranks.isEmpty() ? "" : "; that comes from " + Spelling.list(ranks))
            + ". The weights were left as they were. Lower the learning rate, clip the gradients, or look for extreme values in the data.");
  }
}
