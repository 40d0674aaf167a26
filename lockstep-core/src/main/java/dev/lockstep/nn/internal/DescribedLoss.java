package dev.lockstep.nn.internal;

import dev.lockstep.graph.internal.Undescribed;
import dev.lockstep.graph.internal.Value;
import org.jspecify.annotations.Nullable;

/** What a built-in loss keeps out of the API: its nodes. */
public abstract class DescribedLoss {
  protected DescribedLoss() {}

  /**
   * The nodes of any loss function, which end in a {@link LossSum}.
   *
   * @param weights null if every row counts once
   */
  public static Value describe(Object loss, Value output, Value labels, @Nullable Value weights) {
    if (loss instanceof DescribedLoss own) {
      return own.describe(output, labels, weights);
    }
    throw new Undescribed("the loss is not built in");
  }

  protected abstract Value describe(Value output, Value labels, @Nullable Value weights);
}
