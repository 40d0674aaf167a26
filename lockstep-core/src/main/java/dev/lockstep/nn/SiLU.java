package dev.lockstep.nn;

import dev.lockstep.tensor.Tensor;

/** {@code x * sigmoid(x)}. */
public final class SiLU extends Module {
  @Override
  public Tensor forward(Tensor input) {
    return input.silu();
  }
}
