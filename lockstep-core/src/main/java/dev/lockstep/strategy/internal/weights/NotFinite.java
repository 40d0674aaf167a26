package dev.lockstep.strategy.internal.weights;

import dev.lockstep.comm.internal.membership.CollectiveError;
import dev.lockstep.internal.Spelling;
import java.util.List;

/** Thrown by every worker together, with the weights as they were before the step. */
final class NotFinite extends CollectiveError {
  private static final String ADVICE =
      " Lower the learning rate, clip the gradients, or look for extreme values in the data.";

  /**
   * {@code ranks} are those whose own loss or gradient is not finite, if there are several ranks.
   */
  NotFinite(double loss, List<String> ranks) {
    super(
        cause(loss)
            + (ranks.isEmpty() ? "" : "; that comes from " + Spelling.list(ranks))
            + ". The weights were left as they were."
            + ADVICE);
  }

  /** For an earlier step, on GPUs. */
  NotFinite(long step, double loss) {
    super(
        "in step "
            + step
            + " "
            + cause(loss)
            + ". Its update was skipped, and so were those since."
            + ADVICE);
  }

  private static String cause(double loss) {
    return Double.isFinite(loss)
        ? "the loss is " + (float) loss + ", but its gradient is not finite"
        : "the loss is " + loss + ", which is not finite";
  }
}
