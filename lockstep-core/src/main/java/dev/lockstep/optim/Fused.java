package dev.lockstep.optim;

import dev.lockstep.optim.internal.Skipping;
import dev.lockstep.tensor.DType;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.internal.Gpus;
import java.util.List;
import org.jspecify.annotations.Nullable;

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
    // The last two are a divisor of the gradient, and whether to skip.
    @Nullable Object[] arguments = new Object[4 + rest.length];
    arguments[3 + rest.length] = Skipping.current().map(Skipping::now).orElse(null);
    arguments[0] = weights;
    arguments[1] = gradient;
    System.arraycopy(rest, 0, arguments, 2, rest.length);
    Tensor.call(kernel, arguments);
  }

  /** The count on the host, without the steps that a GPU has skipped. It may wait for the GPU. */
  static long applied(long step) {
    return Skipping.current().map(skipping -> skipping.applied(step)).orElse(step);
  }

  /** The kernels take the step count as a scalar tensor. */
  static Tensor count(long step) {
    return Skipping.current()
        .map(
            skipping -> {
              Tensor counted = Gpus.full(Gpus.of(skipping.now()), (double) step);
              return skipping
                  .before()
                  .map(skipped -> counted.sub(skipped).clamp(1, (double) step))
                  .orElse(counted);
            })
        .orElseGet(() -> Tensor.scalar((double) step));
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
