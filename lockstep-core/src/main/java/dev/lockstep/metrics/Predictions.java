package dev.lockstep.metrics;

import dev.lockstep.nn.internal.Labels;
import dev.lockstep.nn.internal.RowWeights;
import dev.lockstep.tensor.Tensor;
import java.util.Arrays;

/**
 * A classifier's logits and labels, read out of their tensors, without the rows labelled -100 and
 * those of no weight.
 */
final class Predictions {
  static final int IGNORED = -100;

  /** A single logit {@code z} is stored as the two classes {@code 0, z}. */
  private final double[] logits;

  private final int[] labels;
  private final double[] weights;
  private final int[] places;
  final int classes;
  final int count;

  Predictions(Tensor output, Tensor labelTensor, RowWeights rowWeights) {
    Tensor rows = rows(output, labelTensor);
    long[] given = Labels.classes(rows, labelTensor);
    double[] values = rows.toDoubleArray();
    int width = (int) rows.size(1);
    classes = Math.max(2, width);
    logits = new double[given.length * classes];
    labels = new int[given.length];
    weights = new double[given.length];
    places = new int[given.length];
    int kept = 0;
    for (int row = 0; row < given.length; row++) {
      double weight = rowWeights.ofElement(row, given.length);
      if (given[row] != IGNORED && weight > 0) {
        System.arraycopy(values, row * width, logits, (kept + 1) * classes - width, width);
        weights[kept] = weight;
        places[kept] = row;
        labels[kept++] =
            given[row] == Labels.UNSEEN ? classes : Labels.inRange(given[row], classes);
      }
    }
    count = kept;
  }

  /** The output as one row of logits for each label. */
  static Tensor rows(Tensor output, Tensor labels) {
    if (output.numel() == labels.numel() || output.dim() < 2) {
      return output.reshape(-1, 1);
    }
    return Tensor.call("movedim.int", output, 1, -1).get(0).reshape(-1, output.size(1));
  }

  /** One that the model has no output for is a further class after its last. */
  int label(int row) {
    return labels[row];
  }

  boolean isUnseen(int row) {
    return labels[row] == classes;
  }

  double weight(int row) {
    return weights[row];
  }

  /** Among all the labels that were given. */
  int place(int row) {
    return places[row];
  }

  /** The class with the largest logit; the first of equals. */
  int predicted(int row) {
    int best = 0;
    for (int other = 1; other < classes; other++) {
      best = logit(row, other) > logit(row, best) ? other : best;
    }
    return best;
  }

  /** How many classes come before the true one, in the order of {@link #predicted}. */
  int rank(int row) {
    if (isUnseen(row)) {
      return Integer.MAX_VALUE;
    }
    double own = logit(row, labels[row]);
    int before = 0;
    for (int other = 0; other < classes; other++) {
      double theirs = logit(row, other);
      before += theirs > own || (theirs == own && other < labels[row]) ? 1 : 0;
    }
    return Double.isNaN(own) ? classes : before;
  }

  double[] logProbabilities(int row) {
    double largest = logit(row, predicted(row));
    double sum = 0;
    for (int each = 0; each < classes; each++) {
      sum += Math.exp(logit(row, each) - largest);
    }
    double normaliser = largest + Math.log(sum);
    double[] logs = new double[classes];
    Arrays.setAll(logs, each -> logit(row, each) - normaliser);
    return logs;
  }

  /** With two classes, the log-odds of class 1, which never round to a tie as probabilities do. */
  double logOdds(int row) {
    return logit(row, 1) - logit(row, 0);
  }

  private double logit(int row, int each) {
    return logits[row * classes + each];
  }
}
