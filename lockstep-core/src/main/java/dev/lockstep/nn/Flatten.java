package dev.lockstep.nn;

import dev.lockstep.graph.internal.Value;
import dev.lockstep.tensor.Tensor;

/** Merges every dimension but the rows. */
public final class Flatten extends Module {
  @Override
  public Tensor forward(Tensor input) {
    return input.dim() == 1 ? input.unsqueeze(1) : Kernels.keepingLayout(input).flatten(1);
  }

  @Override
  protected Value describe(Value input) {
    return input.dim() == 1 ? input.unsqueeze(1) : input.flatten(1);
  }
}
