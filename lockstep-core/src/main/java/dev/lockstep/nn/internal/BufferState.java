package dev.lockstep.nn.internal;

import dev.lockstep.tensor.Scope;
import dev.lockstep.tensor.Tensor;

/** What a buffer keeps out of the API: the memory of its value, which replicas share. */
public abstract class BufferState {
  protected Tensor value;

  protected BufferState(Tensor initial) {
    try (Scope scope = Scope.open()) {
      value = initial.detach().copy().keep();
    }
  }

  public abstract Tensor tensor();
}
