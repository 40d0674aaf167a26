package dev.lockstep.nn;

import dev.lockstep.graph.internal.Activation;
import dev.lockstep.graph.internal.Value;
import dev.lockstep.tensor.Tensor;

/** {@code x} times the normal distribution function of {@code x}. */
public final class GELU extends Module {
  @Override
  public Tensor forward(Tensor input) {
    return input.gelu();
  }

  @Override
  protected Value describe(Value input) {
    return Activation.GELU.of(input);
  }
}
