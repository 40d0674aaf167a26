package dev.lockstep.nn;

import dev.lockstep.tensor.Tensor;

/** The hyperbolic tangent. */
public final class Tanh extends Module {
  @Override
  public Tensor forward(Tensor input) {
    return input.tanh();
  }
}
