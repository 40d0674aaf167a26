package dev.lockstep.nn;

import dev.lockstep.nn.internal.BufferState;
import dev.lockstep.nn.internal.BufferUpdates;
import dev.lockstep.tensor.Scope;
import dev.lockstep.tensor.Tensor;
import java.util.function.Consumer;

/**
 * State of a module that is saved with it but has no gradient, such as a running mean. Replicas
 * share it, so during a step it may be changed only through {@link #update}.
 */
public final class Buffer extends BufferState {
  Buffer(Tensor initial) {
    super(initial);
  }

  /** The value. It belongs to the buffer: do not close it. */
  @Override
  public Tensor tensor() {
    return value;
  }

  /**
   * Asks for a change at the end of the step. The {@code sums} of all workers and micro-batches are
   * added up, and {@code change} runs once with the totals, while nothing reads the buffer. Outside
   * a trainer it runs at once.
   */
  public void update(double[] sums, Consumer<double[]> change) {
    try (Scope scope = Scope.open()) {
      BufferUpdates.submit(
          this, Tensor.of(sums), totals -> change.accept(totals.toDoubleArray()), true);
    }
  }
}
