package dev.lockstep.nn;

import static java.util.Objects.requireNonNull;

import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.internal.GradientHook;
import dev.lockstep.tensor.internal.ThreadContext;
import java.util.Arrays;
import java.util.List;
import java.util.stream.LongStream;

/**
 * Normalises by the mean and variance of all workers' rows, with the gradient that this implies.
 */
final class GlobalNorm implements AutoCloseable {
  /** Every worker's loss depends on the statistics, so their gradients add up too. */
  private final GradientHook<Tensor> hook = new GradientHook<>(GlobalNorm::addUp);

  static double[] overWorkers(double[] values) {
    return requireNonNull(ThreadContext.current().sumOverWorkers).apply(values);
  }

  private static void addUp(Tensor gradient) {
    gradient.copyFrom(Tensor.of(overWorkers(gradient.toDoubleArray()), gradient.shape()));
  }

  /** Every dimension but that of the features. */
  static long[] otherDims(Tensor input) {
    return LongStream.range(0, input.dim()).filter(dim -> dim != 1).toArray();
  }

  /**
   * {@code mean} and {@code variance} are those of all workers' {@code count} values per feature.
   */
  Tensor apply(
      Tensor input,
      double[] mean,
      double[] variance,
      double count,
      double eps,
      Tensor weight,
      Tensor bias) {
    long[] shape = new long[input.dim()];
    Arrays.setAll(shape, dim -> dim == 1 ? mean.length : 1);
    Tensor centred = input.sub(constant(mean, input, shape));
    Tensor squared = centred.square();
    Tensor sums = Kernels.call("sum.dim_IntList", centred, otherDims(input), true);
    Tensor squares = Kernels.call("sum.dim_IntList", squared, otherDims(input), true);
    Tensor own = Tensor.stack(List.of(sums, squares), 0).div(count);
    // Zero, with the gradient of our part of the first two moments.
    Tensor change = own.sub(own.detach());
    if (change.requiresGrad()) {
      hook.attach(change);
    }
    Tensor spread = change.select(0, 1).add(constant(variance, input, shape));
    Tensor scale = spread.add(eps).rsqrt().mul(weight.reshape(shape));
    return centred.sub(change.select(0, 0)).mul(scale).add(bias.reshape(shape));
  }

  @Override
  public void close() {
    hook.close();
  }

  private static Tensor constant(double[] values, Tensor like, long[] shape) {
    return Tensor.of(values, shape).to(like.dtype());
  }
}
