package dev.lockstep.metrics;

import dev.lockstep.tensor.Tensor;
import java.util.Arrays;
import java.util.stream.IntStream;

/**
 * The state of a metric that depends on the order of all scores. It keeps every score, so the
 * result is exact: 16 bytes a row for two classes, and 8 more for each class beyond one otherwise.
 */
final class Ranking implements Metric.State {
  /** A score of one class, from the sorted scores of its own rows and of the others. */
  interface Curve {
    double area(double[] positives, double[] negatives);
  }

  private final Curve curve;

  /** Each row's label, and then its {@link #width} scores. */
  private final Numbers rows = new Numbers();

  private int width;

  Ranking(Curve curve) {
    this.curve = curve;
  }

  @Override
  public void add(Tensor output, Tensor labels) {
    Predictions batch = new Predictions(output, labels);
    width = batch.classes == 2 ? 1 : batch.classes;
    for (int row = 0; row < batch.count; row++) {
      rows.add(batch.label(row));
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
        .mapToDouble(column -> curve.area(scores(column, true), scores(column, false)))
        .filter(area -> !Double.isNaN(area))
        .average()
        .orElse(Double.NaN);
  }

  private double[] scores(int column, boolean positive) {
    int label = width == 1 ? 1 : column;
    return IntStream.range(0, rows.size() / (width + 1))
        .map(row -> row * (width + 1))
        .filter(start -> (rows.get(start) == label) == positive)
        .mapToDouble(start -> rows.get(start + 1 + column))
        .sorted()
        .toArray();
  }

  /** The chance that a positive outscores a negative, with ties as half. */
  static double auc(double[] positives, double[] negatives) {
    double wins = 0;
    int below = 0;
    int notAbove = 0;
    for (double score : positives) {
      while (below < negatives.length && negatives[below] < score) {
        below++;
      }
      while (notAbove < negatives.length && negatives[notAbove] <= score) {
        notAbove++;
      }
      wins += (below + (double) notAbove) / 2;
    }
    return wins / positives.length / negatives.length;
  }

  /** The mean, over the positives, of the precision at each one's score. */
  static double averagePrecision(double[] positives, double[] negatives) {
    double sum = 0;
    int firstTied = 0;
    int below = 0;
    for (double score : positives) {
      while (positives[firstTied] < score) {
        firstTied++;
      }
      while (below < negatives.length && negatives[below] < score) {
        below++;
      }
      double hits = positives.length - firstTied;
      sum += hits / (hits + negatives.length - below);
    }
    return sum / positives.length;
  }
}
