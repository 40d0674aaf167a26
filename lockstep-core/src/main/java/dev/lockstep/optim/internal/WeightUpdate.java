package dev.lockstep.optim.internal;

import dev.lockstep.tensor.DType;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.Tensors;
import dev.lockstep.tensor.internal.Gpus;
import dev.lockstep.tensor.internal.ops.DeviceTensors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One call of an optimizer, on contiguous float32 tensors of one shape.
 *
 * @param step how often the host has updated these weights, this time included
 * @param skipping null unless a GPU decides whether it takes place
 */
public record WeightUpdate(
    Tensor weights,
    Tensor gradient,
    Tensors state,
    long step,
    double rate,
    @Nullable Skipping skipping) {

  public WeightUpdate with(Tensors otherState, double rateFactor) {
    return new WeightUpdate(weights, gradient, otherState, step, rate * rateFactor, skipping);
  }

  /** Calls one of libtorch's single-pass kernels, which know how to skip. */
  public void fused(String kernel, Object... rest) {
    requireLikeWeights(weights);
    requireLikeWeights(gradient);
    state.asMap().values().forEach(this::requireLikeWeights);
    // The last two are a divisor of the gradient, and whether to skip.
    @Nullable Object[] arguments = new Object[4 + rest.length];
    arguments[3 + rest.length] = skipping == null ? null : skipping.now();
    arguments[0] = weights;
    arguments[1] = gradient;
    System.arraycopy(rest, 0, arguments, 2, rest.length);
    Tensor.call(kernel, arguments);
  }

  /**
   * See {@link Skipping#guard}: for a change of the weights or state that does not know how to
   * skip.
   */
  public Runnable guard() {
    return skipping == null
        ? () -> {}
        : skipping.guard(
            Stream.concat(Stream.of(weights), state.asMap().values().stream()).toList());
  }

  /** The step without those that a GPU has skipped. It may wait for the GPU. */
  public long applied() {
    return skipping == null ? step : skipping.applied(step);
  }

  /** As {@link #applied}, as the scalar that the kernels take, and with no wait. */
  public Tensor count() {
    if (skipping == null) {
      return Tensor.scalar((double) step);
    }
    Tensor counted = DeviceTensors.full(Gpus.of(skipping.now()), (double) step);
    return skipping
        .before()
        .map(skipped -> counted.sub(skipped).clamp(1, (double) step))
        .orElse(counted);
  }

  /** The kernels check neither length nor layout, and would read past the end of a short tensor. */
  private void requireLikeWeights(Tensor other) {
    if (other.numel() != weights.numel()
        || other.dtype() != DType.FLOAT32
        || !other.isContiguous()) {
      throw new IllegalArgumentException(
          "an optimizer takes contiguous float32 tensors like " + weights + ", not " + other);
    }
  }
}
