package dev.lockstep.nn;

import dev.lockstep.graph.internal.Aten;
import dev.lockstep.graph.internal.BatchNormalization;
import dev.lockstep.graph.internal.Graph;
import dev.lockstep.graph.internal.Undescribed;
import dev.lockstep.graph.internal.Value;
import dev.lockstep.internal.Require;
import dev.lockstep.nn.internal.BufferUpdates;
import dev.lockstep.tensor.DType;
import dev.lockstep.tensor.Scope;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.internal.Gpus;
import dev.lockstep.tensor.internal.ThreadContext;
import dev.lockstep.tensor.internal.ops.Autocast;
import dev.lockstep.tensor.internal.ops.DeviceTensors;
import java.util.Arrays;
import java.util.List;
import java.util.function.BiConsumer;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/**
 * PyTorch's {@code BatchNorm1d} and {@code BatchNorm2d}, over {@code [rows, features, ...]}.
 *
 * <p>In training, each worker normalises with its own rows. The running statistics move once per
 * step, by the mean and variance of all workers' rows together. A slice with one value per feature
 * has no variance: it is normalised with the running statistics, and adds nothing to them.
 */
public final class BatchNorm extends Module {
  private final int features;
  private final double eps;
  private final double momentum;
  private final Parameter weight;
  private final Parameter bias;
  private final Buffer runningMean;
  private final Buffer runningVariance;
  private final Buffer batches;
  private final boolean synchronised;
  private @Nullable GlobalNorm global;

  public BatchNorm(long features) {
    this(features, 1e-5, 0.1);
  }

  public BatchNorm(long features, double eps, double momentum) {
    this(features, eps, momentum, false);
  }

  private BatchNorm(long features, double eps, double momentum, boolean synchronised) {
    this.synchronised = synchronised;
    this.features = Math.toIntExact(features);
    this.eps = Require.positive("eps", eps);
    this.momentum = Require.fraction("momentum", momentum);
    weight = parameter("weight", Parameter.constant(1, features));
    bias = parameter("bias", Parameter.constant(0, features));
    try (Scope scope = Scope.open()) {
      runningMean = buffer("running_mean", Tensor.zeros(features));
      runningVariance = buffer("running_var", Tensor.ones(features));
      batches = buffer("num_batches_tracked", Tensor.full(0, DType.INT64));
    }
  }

  /**
   * Normalises with the rows of all workers, so the layout does not matter. That costs two
   * exchanges per step for each layer, and does not go with accumulation.
   */
  public static BatchNorm synchronised(long features) {
    return synchronised(features, 1e-5, 0.1);
  }

  public static BatchNorm synchronised(long features, double eps, double momentum) {
    return new BatchNorm(features, eps, momentum, true);
  }

  public boolean isSynchronised() {
    return synchronised;
  }

  @Override
  public Tensor forward(Tensor input) {
    long count = input.numel() / features;
    if (addsUpWithOthers()) {
      return normaliseGlobally(input, count);
    }
    if (!isTraining() || count < 2) {
      return normalise(input, runningMean.tensor(), runningVariance.tensor(), false);
    }
    Tensor mean = DeviceTensors.full(Gpus.of(input), 0, features);
    Tensor variance = DeviceTensors.full(Gpus.of(input), 0, features);
    Tensor output = normalise(input, mean, variance, true);
    BufferUpdates.submit(runningMean, moments(count, mean, variance), this::track, false);
    return output;
  }

  @Override
  protected Value describe(Value input) {
    Undescribed.unlessFitting(
        input.type() == DType.FLOAT32 && input.dim() > 1 && input.size(1) == features, input);
    Undescribed.unless(!addsUpWithOthers(), "a batch norm is synchronised");
    Graph graph = input.graph();
    long count = input.numel() / features;
    if (isTraining() && count >= 2) {
      BiConsumer<Tensor, Tensor> seen =
          (mean, variance) ->
              BufferUpdates.submit(runningMean, moments(count, mean, variance), this::track, false);
      return new BatchNormalization(eps, seen).of(input, graph.weight(weight), graph.weight(bias));
    }
    long[] column = LongStream.range(1, input.dim()).map(dim -> dim == 1 ? features : 1).toArray();
    Value scale =
        Aten.like("rsqrt.out", graph.state(runningVariance::tensor).add(eps))
            .mul(graph.weight(weight));
    return input
        .sub(graph.state(runningMean::tensor).reshape(column))
        .mul(scale.reshape(column))
        .add(graph.weight(bias).reshape(column));
  }

  @Override
  void freeOwn() {
    if (global != null) {
      global.close();
    }
  }

  /** A lone worker's own rows are all the rows. */
  private boolean addsUpWithOthers() {
    return synchronised && isTraining() && ThreadContext.current().sumOverWorkers != null;
  }

  private Tensor normaliseGlobally(Tensor input, long count) {
    Require.that(
        input.dim() > 1 && input.size(1) == features,
        "a batch norm of " + features + " features got " + input);
    Tensor wide = Autocast.widened(input);
    List<Tensor> own =
        Tensor.call(
            "var_mean.correction", wide.detach(), GlobalNorm.otherDims(input), count > 1 ? 1 : 0);
    double[] moments = moments(count, own.get(1), own.get(0)).toDoubleArray();
    double[] sums = GlobalNorm.overWorkers(moments);
    double all = sums[2 * features];
    if (all < 2) {
      return normalise(input, runningMean.tensor(), runningVariance.tensor(), false);
    }
    BufferUpdates.submit(runningMean, Tensor.of(moments), this::track, false);
    if (global == null) {
      global = new GlobalNorm();
    }
    return global.apply(wide, mean(sums), variance(sums), all, eps, weight.tensor(), bias.tensor());
  }

  /** With a momentum of 1, libtorch leaves the batch's own statistics in the two tensors. */
  private Tensor normalise(Tensor input, Tensor mean, Tensor variance, boolean byBatch) {
    Tensor scale = weight.tensor();
    Tensor shift = bias.tensor();
    return Kernels.call("batch_norm", input, scale, shift, mean, variance, byBatch, 1.0, eps, true);
  }

  /** The sums, the sums of squares and the count, all of which add up across workers. */
  private static Tensor moments(long count, Tensor mean, Tensor variance) {
    Tensor wide = mean.to(DType.FLOAT64);
    Tensor sums = wide.mul(count);
    Tensor squares = variance.to(DType.FLOAT64).mul(count - 1).add(sums.mul(wide));
    return Tensor.cat(List.of(sums, squares, Kernels.call("new_full", wide, 1, count)), 0);
  }

  private double[] mean(double[] sums) {
    return Arrays.stream(sums, 0, features).map(sum -> sum / sums[2 * features]).toArray();
  }

  private double[] variance(double[] sums) {
    double[] mean = mean(sums);
    return IntStream.range(0, features)
        .mapToDouble(i -> Math.max(0, sums[features + i] - sums[i] * mean[i]) / sums[2 * features])
        .toArray();
  }

  private void track(Tensor sums) {
    try (Scope scope = Scope.open()) {
      Tensor count = sums.narrow(0, 2L * features, 1);
      Tensor total = sums.narrow(0, 0, features);
      Tensor mean = total.div(count);
      Tensor variance =
          sums.narrow(0, features, features).sub(total.mul(mean)).relu().div(count.sub(1));
      runningMean.tensor().mulInPlace(1 - momentum).addInPlace(mean, momentum);
      runningVariance.tensor().mulInPlace(1 - momentum).addInPlace(variance, momentum);
      batches.tensor().copyFrom(batches.tensor().add(1));
    }
  }
}
