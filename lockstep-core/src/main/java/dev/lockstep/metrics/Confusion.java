package dev.lockstep.metrics;

import dev.lockstep.tensor.Tensor;
import java.util.stream.IntStream;

/** Precision, recall and F1 from three counts per class: hits, predictions and labels. */
final class Confusion {
  /** A score of one class. */
  interface Score {
    double of(double hits, double predicted, double actual);
  }

  private Confusion() {}

  static Metric.State state(Score score) {
    return new Sums(Confusion::count, counts -> average(counts, score));
  }

  private static double[] count(Tensor output, Tensor labels) {
    Predictions batch = new Predictions(output, labels);
    double[] counts = new double[3 * batch.classes];
    for (int row = 0; row < batch.count; row++) {
      int predicted = batch.predicted(row);
      counts[3 * predicted] += predicted == batch.label(row) ? 1 : 0;
      counts[3 * predicted + 1]++;
      counts[3 * batch.label(row) + 2]++;
    }
    return counts;
  }

  private static double average(double[] counts, Score score) {
    int classes = counts.length / 3;
    IntStream scored =
        classes == 2
            ? IntStream.of(1)
            : IntStream.range(0, classes)
                .filter(each -> counts[3 * each + 1] + counts[3 * each + 2] > 0);
    return scored
        .mapToDouble(
            each ->
                counts[3 * each] == 0
                    ? 0
                    : score.of(counts[3 * each], counts[3 * each + 1], counts[3 * each + 2]))
        .average()
        .orElse(Double.NaN);
  }
}
