package dev.lockstep.metrics;

import dev.lockstep.nn.internal.RowWeights;
import dev.lockstep.tensor.Tensor;
import java.util.Arrays;
import java.util.function.BiFunction;
import java.util.function.ToDoubleFunction;

/** The state of a metric that is a function of a few totals. */
final class Sums extends WeightedState {
  /** What a batch adds to the totals. */
  interface OfBatch {
    double[] of(Tensor output, Tensor labels, RowWeights weights);
  }

  private final OfBatch ofBatch;
  private final ToDoubleFunction<double[]> finish;
  private double[] totals = new double[0];

  Sums(OfBatch ofBatch, ToDoubleFunction<double[]> finish) {
    this.ofBatch = ofBatch;
    this.finish = finish;
  }

  /** Weights sums that know nothing of weights. */
  static OfBatch byWeight(BiFunction<Tensor, Tensor, double[]> sums) {
    return (output, labels, weights) -> {
      double[] all = new double[0];
      for (RowWeights.Part part : weights.parts(output, labels)) {
        all = plus(all, sums.apply(part.output(), part.labels()), part.weight());
      }
      return all;
    };
  }

  @Override
  void add(Tensor output, Tensor labels, RowWeights weights) {
    merge(ofBatch.of(output, labels, weights));
  }

  @Override
  public double[] snapshot() {
    return totals.clone();
  }

  @Override
  public void merge(double[] snapshot) {
    totals = plus(totals, snapshot, 1);
  }

  /** In place, where {@code totals} is long enough. */
  private static double[] plus(double[] totals, double[] more, double times) {
    double[] sums = more.length > totals.length ? Arrays.copyOf(totals, more.length) : totals;
    for (int i = 0; i < more.length; i++) {
      sums[i] += times * more[i];
    }
    return sums;
  }

  @Override
  public double value() {
    return totals.length == 0 ? Double.NaN : finish.applyAsDouble(totals.clone());
  }
}
