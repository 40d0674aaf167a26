package dev.lockstep.nn;

import dev.lockstep.internal.Require;
import dev.lockstep.nn.internal.BufferUpdates;
import dev.lockstep.nn.internal.TensorBinding;
import dev.lockstep.tensor.Scope;
import dev.lockstep.tensor.Tensor;
import java.util.Arrays;
import java.util.function.Consumer;

/**
 * State of a module that is saved with it but has no gradient, such as a running mean. Replicas
 * share it, so during a step it may be changed only through {@link #update}.
 */
public final class Buffer {
  static {
    TensorBinding.OF_BUFFER.set(Buffer::bind);
  }

  private Tensor value;

  Buffer(Tensor initial) {
    try (Scope scope = Scope.open()) {
      value = initial.detach().copy().keep();
    }
  }

  /** The value. It belongs to the buffer: do not close it. */
  public Tensor tensor() {
    return value;
  }

  /** Makes {@code storage}'s memory the value, without copying it. */
  private void bind(Tensor storage) {
    Require.that(
        Arrays.equals(value.shape(), storage.shape()) && value.dtype() == storage.dtype(),
        "a buffer that holds " + value + " cannot hold " + storage);
    Tensor previous = value;
    value = storage.detach().keep();
    previous.close();
  }

  /**
   * Asks for a change at the end of the step. The {@code sums} of all workers and micro-batches are
   * added up, and {@code change} runs once with the totals, while nothing reads the buffer. Outside
   * a trainer it runs at once.
   */
  public void update(double[] sums, Consumer<double[]> change) {
    BufferUpdates.submit(new BufferUpdates.Update(this, sums.clone(), change));
  }
}
