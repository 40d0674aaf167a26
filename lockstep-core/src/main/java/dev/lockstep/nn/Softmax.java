package dev.lockstep.nn;

import dev.lockstep.graph.internal.Value;
import dev.lockstep.tensor.Tensor;

/** Turns one dimension into probabilities. The losses and metrics take logits, not these. */
public final class Softmax extends Module {
  private final int dim;

  public Softmax(int dim) {
    this.dim = dim;
  }

  @Override
  public Tensor forward(Tensor input) {
    return input.softmax(dim);
  }

  @Override
  protected Value describe(Value input) {
    return input.softmax(dim);
  }
}
