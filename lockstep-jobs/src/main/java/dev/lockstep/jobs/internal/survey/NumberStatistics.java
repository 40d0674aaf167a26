package dev.lockstep.jobs.internal.survey;

import java.util.List;
import java.util.Locale;

/**
 * What the numbers of a column are like.
 *
 * @param count of the training rows that have one
 * @param distinct among all rows; an estimate if there are thousands
 * @param quantiles of the training rows, from the least to the greatest in {@link #PARTS} equal
 *     steps. Those between are a sample's if there are many rows. Empty if there are none.
 */
public record NumberStatistics(long count, long distinct, List<Double> quantiles) {
  public static final int PARTS = 64;

  /** A few words for the user. */
  String summary() {
    if (quantiles.isEmpty()) {
      return "";
    }
    double least = quantiles.get(0);
    double most = quantiles.get(PARTS);
    double median = quantiles.get(PARTS / 2);
    return String.format(Locale.ROOT, "; from %.4g to %.4g, median %.4g", least, most, median);
  }
}
