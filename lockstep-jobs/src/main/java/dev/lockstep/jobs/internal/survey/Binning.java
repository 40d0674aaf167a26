package dev.lockstep.jobs.internal.survey;

import dev.lockstep.model.internal.columns.Bins;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;

/** Chooses a column's {@link Bins} from a sample of its training rows. */
final class Binning {
  private static final int MOST_BINS = 32;
  private static final int MOST_FREQUENT = 127;
  private static final int LEAST_REPEATS = 10;

  /** In fewer, a weight for each value learns more noise than it finds. */
  private static final int LEAST_ROWS = 10_000;

  /** In a sample, fewer would be chance. */
  private static final int LEAST_SAMPLED_REPEATS = 5;

  /** Where the frequent values have less of the rows, they are those of a rounded quantity. */
  private static final double LEAST_FREQUENT_SHARE = 0.25;

  private final double[] sorted;
  private final double[] values;
  private final int[] counts;

  private Binning(double[] sorted) {
    this.sorted = sorted;
    int[] starts =
        IntStream.rangeClosed(0, sorted.length)
            .filter(i -> i == 0 || i == sorted.length || sorted[i] != sorted[i - 1])
            .toArray();
    values = new double[starts.length - 1];
    counts = new int[values.length];
    Arrays.setAll(values, i -> sorted[starts[i]]);
    Arrays.setAll(counts, i -> starts[i + 1] - starts[i]);
  }

  /** {@code sorted} is a sample of so many {@code rows}. */
  static Bins of(double[] sorted, long rows) {
    Binning sample = new Binning(sorted.length == 0 ? new double[1] : sorted);
    double[] edges = sample.edges();
    int median = Arrays.binarySearch(edges, sample.quantile(0.5));
    return new Bins(edges, median, sample.spread(), sample.frequent(rows));
  }

  private double quantile(double share) {
    return sorted[(int) (share * (sorted.length - 1))];
  }

  private double spread() {
    double quartiles = quantile(0.75) - quantile(0.25);
    double range = quantile(1) - quantile(0);
    return quartiles > 0 ? quartiles : range > 0 ? range / 2 : 1;
  }

  /**
   * Quantiles, for which no value counts as more than one bin's rows. So a column that is mostly 0
   * still spends its bins on its other values.
   */
  private double[] edges() {
    if (values.length <= MOST_BINS + 1) {
      return values;
    }
    // The median may add an edge.
    int bins = MOST_BINS - 1;
    int[] rising = Arrays.stream(counts).sorted().toArray();
    double rest = sorted.length;
    int capped = 0;
    while (rising[rising.length - 1 - capped] > rest / (bins - capped)) {
      rest -= rising[rising.length - 1 - capped++];
    }
    double perBin = rest / (bins - capped);
    DoubleStream.Builder edges = DoubleStream.builder();
    double passed = 0;
    for (int i = 0, next = 1; i < values.length && next < bins; i++) {
      passed += Math.min(counts[i], perBin);
      if (passed >= next * perBin) {
        edges.add(values[i]);
        next++;
      }
    }
    edges.add(quantile(0)).add(quantile(0.5)).add(quantile(1));
    return edges.build().sorted().distinct().toArray();
  }

  private double[] frequent(long rows) {
    double least = Math.max(LEAST_SAMPLED_REPEATS, (double) LEAST_REPEATS * sorted.length / rows);
    List<Integer> chosen =
        IntStream.range(0, values.length)
            .filter(i -> counts[i] >= least)
            .boxed()
            .sorted(Comparator.comparingInt(i -> -counts[i]))
            .limit(MOST_FREQUENT)
            .sorted()
            .toList();
    int covered = chosen.stream().mapToInt(i -> counts[i]).sum();
    // Where every value is an edge, the bins tell them apart already.
    boolean useful =
        values.length > MOST_BINS + 1 && covered >= LEAST_FREQUENT_SHARE * sorted.length;
    return useful && rows >= LEAST_ROWS
        ? chosen.stream().mapToDouble(i -> values[i]).toArray()
        : new double[0];
  }
}
