package dev.lockstep.jobs.internal.survey;

import dev.lockstep.internal.Decimals;
import dev.lockstep.model.internal.columns.Bins;
import dev.lockstep.model.internal.columns.NumericColumn;
import java.util.Arrays;

/**
 * What the numbers of a column's training rows are like.
 *
 * @param median a sample's, if there are many rows
 * @param bins of what the column makes of them, so perhaps of their logarithms
 */
public record NumberStatistics(double least, double median, double greatest, Bins bins) {
  /** {@code sorted} is a sample of so many {@code rows}. */
  static NumberStatistics of(double[] sorted, long rows, boolean log) {
    double[] own = sorted.length == 0 ? new double[1] : sorted;
    // The logarithm of a tiny negative number is -0, which a search tells from 0.
    double[] read =
        Arrays.stream(own)
            .map(each -> (log ? NumericColumn.logarithm(each) : each) + 0.0)
            .toArray();
    return new NumberStatistics(
        own[0], own[(own.length - 1) / 2], own[own.length - 1], Binning.of(read, rows));
  }

  /** A few words for the user. */
  String summary() {
    return "; from %s to %s, median %s"
        .formatted(Decimals.brief(least), Decimals.brief(greatest), Decimals.brief(median));
  }
}
