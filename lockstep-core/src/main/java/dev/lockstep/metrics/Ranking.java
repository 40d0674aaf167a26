package dev.lockstep.metrics;

import dev.lockstep.nn.internal.RowWeights;
import dev.lockstep.tensor.Tensor;
import java.util.Arrays;
import java.util.function.ToDoubleFunction;
import java.util.stream.IntStream;

/**
 * The state of a metric that depends on the order of all scores. It keeps every score, so the
 * result is exact: 24 bytes a row for two classes, and 8 more for each class beyond one otherwise.
 */
final class Ranking extends WeightedState {
  private final ToDoubleFunction<RankedScores> curve;

  /** Each row's label and weight, and then its {@link #width} scores. */
  private final Numbers rows = new Numbers();

  private int width;

  Ranking(ToDoubleFunction<RankedScores> curve) {
    this.curve = curve;
  }

  @Override
  void add(Tensor output, Tensor labels, RowWeights weights) {
    Predictions batch = new Predictions(output, labels, weights);
    width = batch.classes == 2 ? 1 : batch.classes;
    for (int row = 0; row < batch.count; row++) {
      rows.add(batch.label(row), batch.weight(row));
      rows.add(width == 1 ? new double[] {batch.logOdds(row)} : batch.logProbabilities(row));
    }
  }

  @Override
  public double[] snapshot() {
    double[] snapshot = Arrays.copyOf(rows.toArray(), rows.size() + 1);
    snapshot[rows.size()] = width;
    return snapshot;
  }

  @Override
  public void merge(double[] snapshot) {
    width = Math.max(width, (int) snapshot[snapshot.length - 1]);
    rows.add(Arrays.copyOf(snapshot, snapshot.length - 1));
  }

  /** With more than two classes, the mean of each against the rest, where that is defined. */
  @Override
  public double value() {
    return IntStream.range(0, width)
        .mapToDouble(column -> curve.applyAsDouble(scores(column)))
        .filter(area -> !Double.isNaN(area))
        .average()
        .orElse(Double.NaN);
  }

  private RankedScores scores(int column) {
    int label = width == 1 ? 1 : column;
    int stride = width + 2;
    return new RankedScores(
        rows.size() / stride,
        row -> rows.get(row * stride) == label,
        row -> rows.get(row * stride + 2 + column),
        row -> rows.get(row * stride + 1));
  }
}
