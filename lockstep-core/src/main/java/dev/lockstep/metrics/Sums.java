package dev.lockstep.metrics;

import dev.lockstep.tensor.Tensor;
import java.util.Arrays;
import java.util.function.BiFunction;
import java.util.function.ToDoubleFunction;

/** The state of a metric that is a function of a few totals. */
final class Sums implements Metric.State {
  private final BiFunction<Tensor, Tensor, double[]> ofBatch;
  private final ToDoubleFunction<double[]> finish;
  private double[] totals = new double[0];

  Sums(BiFunction<Tensor, Tensor, double[]> ofBatch, ToDoubleFunction<double[]> finish) {
    this.ofBatch = ofBatch;
    this.finish = finish;
  }

  @Override
  public void add(Tensor output, Tensor labels) {
    merge(ofBatch.apply(output, labels));
  }

  @Override
  public double[] snapshot() {
    return totals.clone();
  }

  @Override
  public void merge(double[] snapshot) {
    if (snapshot.length > totals.length) {
      totals = Arrays.copyOf(totals, snapshot.length);
    }
    for (int i = 0; i < snapshot.length; i++) {
      totals[i] += snapshot[i];
    }
  }

  @Override
  public double value() {
    return totals.length == 0 ? Double.NaN : finish.applyAsDouble(totals.clone());
  }
}
