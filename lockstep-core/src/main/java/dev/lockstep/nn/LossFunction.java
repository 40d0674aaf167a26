package dev.lockstep.nn;

import dev.lockstep.nn.internal.RowWeights;
import dev.lockstep.tensor.Tensor;
import java.util.List;

/** Compares an output with its labels. Replicas call one instance at the same time. */
@FunctionalInterface
public interface LossFunction {
  Loss apply(Tensor output, Tensor labels);

  /**
   * The weighted mean, in which a row of weight 2 counts as two rows. The standard losses take one
   * pass. Any other is called once for each distinct weight, unless it overrides this.
   *
   * @param weights one for each row, and none negative
   */
  default Loss apply(Tensor output, Tensor labels, Tensor weights) {
    List<RowWeights.Part> parts = RowWeights.of(weights, output).parts(output, labels);
    return parts.isEmpty()
        ? apply(output, labels).counted(0)
        : Loss.merge(
            parts.stream()
                .map(part -> apply(part.output(), part.labels()).counted(part.weight()))
                .toList());
  }

  /** This loss of labels {@code [rows, 2]} or wider, whose last column is the row's weight. */
  default LossFunction weighted() {
    return new WeightedLoss(this);
  }
}
