package dev.lockstep.nn;

import dev.lockstep.tensor.Tensor;
import org.jspecify.annotations.Nullable;

/** Shorthand for the libtorch operators behind the layers. */
final class Kernels {
  private Kernels() {}

  static Tensor call(String operator, @Nullable Object... arguments) {
    return Tensor.call(operator, arguments).get(0);
  }

  static @Nullable Tensor valueOf(@Nullable Parameter parameter) {
    return parameter == null ? null : parameter.tensor();
  }
}
