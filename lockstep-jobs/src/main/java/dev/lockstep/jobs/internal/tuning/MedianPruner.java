package dev.lockstep.jobs.internal.tuning;

import java.util.Arrays;
import java.util.List;

/**
 * Gives up a trial whose best validation so far is worse than the median of the complete trials at
 * the same share of their steps. That share is comparable whatever their batch sizes and epochs.
 */
final class MedianPruner {
  private static final int LEAST_TRIALS = 3;

  /** A trial first gets this much of the way that complete trials usually went. */
  private static final double WARM_UP = 1 / 3.0;

  private MedianPruner() {}

  static boolean prunes(Trial.Point now, List<Trial> ended) {
    List<List<Trial.Point>> curves =
        ended.stream()
            .filter(trial -> trial.state() == Trial.State.COMPLETE)
            .map(Trial::curve)
            .toList();
    double[] gains =
        curves.stream()
            .filter(curve -> curve.get(0).progress() <= now.progress())
            .mapToDouble(curve -> gainAt(curve, now.progress()))
            .toArray();
    double[] lengths =
        curves.stream().mapToDouble(curve -> curve.get(curve.size() - 1).progress()).toArray();
    return gains.length >= LEAST_TRIALS
        && now.progress() < 1
        && now.progress() >= WARM_UP * lowerMedian(lengths)
        && now.gain() < lowerMedian(gains);
  }

  private static double gainAt(List<Trial.Point> curve, double progress) {
    return curve.stream()
        .filter(point -> point.progress() <= progress)
        .mapToDouble(Trial.Point::gain)
        .max()
        .orElseThrow();
  }

  private static double lowerMedian(double[] values) {
    Arrays.sort(values);
    return values[(values.length - 1) / 2];
  }
}
