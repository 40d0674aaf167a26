package dev.lockstep.optim;

import dev.lockstep.tensor.DType;
import dev.lockstep.tensor.Tensor;
import java.util.List;

/** Calls libtorch's single-pass optimizer kernels. */
final class Fused {
  private Fused() {}

  /** The kernels check neither length nor layout, and would read past the end of a short tensor. */
  static void call(String kernel, Tensor weights, Tensor gradient, Object... rest) {
    requireLike(weights, weights);
    requireLike(weights, gradient);
    for (Object argument : rest) {
      for (Object each : argument instanceof List<?> list ? list : List.of(argument)) {
        if (each instanceof Tensor state && state.dim() > 0) {
          requireLike(weights, state);
        }
      }
    }
    Object[] arguments = new Object[2 + rest.length];
    arguments[0] = weights;
    arguments[1] = gradient;
    System.arraycopy(rest, 0, arguments, 2, rest.length);
    Tensor.call(kernel, arguments);
  }

  /** The kernels take the step count as a scalar tensor. */
  static Tensor count(long step) {
    return Tensor.scalar((double) step);
  }

  private static void requireLike(Tensor weights, Tensor other) {
    if (other.numel() != weights.numel()
        || other.dtype() != DType.FLOAT32
        || !other.isContiguous()) {
      throw new IllegalArgumentException(
          "an optimizer takes contiguous float32 tensors like " + weights + ", not " + other);
    }
  }
}
