package dev.lockstep.nn;

import dev.lockstep.graph.internal.Undescribed;
import dev.lockstep.graph.internal.Value;
import dev.lockstep.nn.internal.DescribedLoss;
import dev.lockstep.nn.internal.RowWeights;
import dev.lockstep.tensor.Tensor;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A loss of labels whose last column is the row's weight. */
final class WeightedLoss extends DescribedLoss implements LossFunction {
  private final LossFunction plain;

  WeightedLoss(LossFunction plain) {
    this.plain = plain;
  }

  @Override
  public Loss apply(Tensor output, Tensor labels) {
    Tensor weights = RowWeights.lastColumn(labels);
    return plain.apply(output, RowWeights.otherColumns(labels), weights);
  }

  @Override
  protected Value describe(Value output, Value labels, @Nullable Value weights) {
    Undescribed.unlessFitting(weights == null && labels.dim() == 2 && labels.size(1) >= 2, labels);
    List<Value> parts = labels.split(1, labels.size(1) - 1, 1);
    return describe(
        plain, output, labels.size(1) == 2 ? parts.get(0).squeeze(1) : parts.get(0), parts.get(1));
  }
}
