package dev.lockstep.metrics;

import dev.lockstep.nn.internal.RowWeights;
import dev.lockstep.tensor.Tensor;
import java.util.stream.IntStream;

/**
 * Precision, recall and F1 from three counts per class: hits, predictions and labels. The last
 * three are of the labels that the model has no output for.
 */
final class Confusion {
  /** A score of one class. */
  interface Score {
    double of(double hits, double predicted, double actual);
  }

  private Confusion() {}

  static double[] count(Tensor output, Tensor labels, RowWeights weights) {
    Predictions batch = new Predictions(output, labels, weights);
    double[] counts = new double[3 * (batch.classes + 1)];
    for (int row = 0; row < batch.count; row++) {
      int predicted = batch.predicted(row);
      counts[3 * predicted] += predicted == batch.label(row) ? batch.weight(row) : 0;
      counts[3 * predicted + 1] += batch.weight(row);
      counts[3 * batch.label(row) + 2] += batch.weight(row);
    }
    return counts;
  }

  static double average(double[] counts, Score score) {
    int classes = counts.length / 3 - 1;
    return IntStream.rangeClosed(0, classes)
        .map(each -> 3 * each)
        .filter(at -> classes == 2 ? at == 3 : counts[at + 1] + counts[at + 2] > 0)
        .mapToDouble(
            at -> counts[at] == 0 ? 0 : score.of(counts[at], counts[at + 1], counts[at + 2]))
        .average()
        .orElse(Double.NaN);
  }
}
