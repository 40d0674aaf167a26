package dev.lockstep.nn;

import dev.lockstep.graph.internal.Activation;
import dev.lockstep.graph.internal.Value;
import dev.lockstep.tensor.Tensor;

/** {@code x * sigmoid(x)}. */
public final class SiLU extends Module {
  @Override
  public Tensor forward(Tensor input) {
    return input.silu();
  }

  @Override
  protected Value describe(Value input) {
    return Activation.SILU.of(input);
  }
}
