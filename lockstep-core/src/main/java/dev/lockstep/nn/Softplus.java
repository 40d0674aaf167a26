package dev.lockstep.nn;

import dev.lockstep.graph.internal.Activation;
import dev.lockstep.graph.internal.Value;
import dev.lockstep.tensor.Tensor;

/** {@code log(1 + exp(x))}. */
public final class Softplus extends Module {
  @Override
  public Tensor forward(Tensor input) {
    return input.softplus();
  }

  @Override
  protected Value describe(Value input) {
    return Activation.SOFTPLUS.of(input);
  }
}
