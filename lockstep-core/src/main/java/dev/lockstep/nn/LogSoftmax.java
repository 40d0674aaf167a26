package dev.lockstep.nn;

import dev.lockstep.graph.internal.Value;
import dev.lockstep.tensor.Tensor;

/** Turns one dimension into log-probabilities. */
public final class LogSoftmax extends Module {
  private final int dim;

  public LogSoftmax(int dim) {
    this.dim = dim;
  }

  @Override
  public Tensor forward(Tensor input) {
    return input.logSoftmax(dim);
  }

  @Override
  protected Value describe(Value input) {
    return input.logSoftmax(dim);
  }
}
