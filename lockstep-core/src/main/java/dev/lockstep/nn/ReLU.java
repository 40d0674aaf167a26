package dev.lockstep.nn;

import dev.lockstep.graph.internal.Activation;
import dev.lockstep.graph.internal.Value;
import dev.lockstep.tensor.Tensor;

/** {@code max(x, 0)}. */
public final class ReLU extends Module {
  @Override
  public Tensor forward(Tensor input) {
    return input.relu();
  }

  @Override
  protected Value describe(Value input) {
    return Activation.RELU.of(input);
  }
}
