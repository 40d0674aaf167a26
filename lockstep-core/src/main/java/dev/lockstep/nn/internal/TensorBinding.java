package dev.lockstep.nn.internal;

import dev.lockstep.internal.Require;
import dev.lockstep.tensor.Tensor;
import java.util.Arrays;

/** Makes a tensor's memory the value of a parameter or buffer, without copying it. */
public final class TensorBinding {

  private TensorBinding() {}

  public static void bind(ParameterState parameter, Tensor storage) {
    parameter.bind(storage);
  }

  public static void bind(BufferState buffer, Tensor storage) {
    Tensor previous = buffer.value;
    Require.that(
        Arrays.equals(previous.shape(), storage.shape()) && previous.dtype() == storage.dtype(),
        "a buffer that holds " + previous + " cannot hold " + storage);
    buffer.value = storage.detach().keep();
    previous.close();
  }
}
