package dev.lockstep.nn;

import dev.lockstep.graph.internal.Activation;
import dev.lockstep.graph.internal.Value;
import dev.lockstep.tensor.Tensor;

/** {@code 1 / (1 + exp(-x))}. */
public final class Sigmoid extends Module {
  @Override
  public Tensor forward(Tensor input) {
    return input.sigmoid();
  }

  @Override
  protected Value describe(Value input) {
    return Activation.SIGMOID.of(input);
  }
}
