package dev.lockstep.nn.internal;

import dev.lockstep.internal.Hidden;
import dev.lockstep.nn.Buffer;
import dev.lockstep.nn.Parameter;
import dev.lockstep.tensor.Tensor;
import java.util.function.BiConsumer;

/** Makes a tensor's memory the value of a parameter or buffer, without copying it. */
public final class TensorBinding {
  public static final Hidden<BiConsumer<Parameter, Tensor>> OF_PARAMETER =
      new Hidden<>(Parameter.class);
  public static final Hidden<BiConsumer<Buffer, Tensor>> OF_BUFFER = new Hidden<>(Buffer.class);

  private TensorBinding() {}

  public static void bind(Parameter parameter, Tensor storage) {
    OF_PARAMETER.get().accept(parameter, storage);
  }

  public static void bind(Buffer buffer, Tensor storage) {
    OF_BUFFER.get().accept(buffer, storage);
  }
}
