package dev.lockstep.metrics;

import java.util.Arrays;
import java.util.function.IntPredicate;
import java.util.function.IntToDoubleFunction;
import java.util.stream.IntStream;

/**
 * The scores of one class against the rest, as the weights of both sides at each distinct score of
 * the class's own rows.
 */
final class RankedScores {
  /** By ascending score. */
  private final double[] positives;

  /** Of the negatives with just that score. */
  private final double[] tied;

  /** Of the negatives between that score and the one before. The last has those above all. */
  private final double[] between;

  /** Its rows are numbered from 0. */
  RankedScores(
      int rows, IntPredicate positive, IntToDoubleFunction score, IntToDoubleFunction weight) {
    // Adding 0 makes -0 equal to 0 for sorting and searching.
    IntToDoubleFunction key = row -> score.applyAsDouble(row) + 0.0;
    double[] sorted = IntStream.range(0, rows).filter(positive).mapToDouble(key).sorted().toArray();
    double[] levels =
        IntStream.range(0, sorted.length)
            .filter(at -> at == 0 || Double.compare(sorted[at], sorted[at - 1]) != 0)
            .mapToDouble(at -> sorted[at])
            .toArray();
    positives = new double[levels.length];
    tied = new double[levels.length];
    between = new double[levels.length + 1];
    for (int row = 0; row < rows && levels.length > 0; row++) {
      int at = Arrays.binarySearch(levels, key.applyAsDouble(row));
      double[] side = at < 0 ? between : positive.test(row) ? positives : tied;
      side[at < 0 ? -at - 1 : at] += weight.applyAsDouble(row);
    }
  }

  /** The chance that a positive outscores a negative, with ties as half. */
  double auc() {
    double wins = 0;
    double all = 0;
    double below = between[0];
    for (int at = 0; at < positives.length; at++) {
      wins += positives[at] * (below + tied[at] / 2);
      all += positives[at];
      below += tied[at] + between[at + 1];
    }
    return wins / all / below;
  }

  /** The mean, over the positives, of the precision at each one's score. */
  double averagePrecision() {
    double sum = 0;
    double hits = 0;
    double misses = 0;
    for (int at = positives.length - 1; at >= 0; at--) {
      hits += positives[at];
      misses += tied[at] + between[at + 1];
      sum += positives[at] * (hits / (hits + misses));
    }
    return sum / hits;
  }
}
