package dev.lockstep.metrics;

import dev.lockstep.nn.internal.RowWeights;
import dev.lockstep.tensor.Tensor;

/** The state of a standard metric, which treats rows with and without weights alike. */
abstract class WeightedState implements Metric.State {
  abstract void add(Tensor output, Tensor labels, RowWeights weights);

  @Override
  public final void add(Tensor output, Tensor labels) {
    add(output, labels, RowWeights.EQUAL);
  }

  @Override
  public final void add(Tensor output, Tensor labels, Tensor weights) {
    add(output, labels, RowWeights.of(weights, output));
  }
}
