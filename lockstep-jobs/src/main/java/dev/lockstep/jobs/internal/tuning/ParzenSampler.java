package dev.lockstep.jobs.internal.tuning;

import dev.lockstep.jobs.internal.settings.Dimension;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.Stream;

/**
 * The tree-structured Parzen estimator, over all keys at once. It draws candidates near the best
 * trials, and takes the one that is likeliest among those compared with the rest.
 */
final class ParzenSampler {
  private static final int CANDIDATES = 24;
  private static final int MOST_GOOD = 25;

  /** How often a candidate leaves the choice of the trial that it is drawn near. */
  private static final double OTHER_CHOICE = 0.3;

  private final List<Dimension> dimensions;
  private final List<double[]> good;
  private final List<double[]> rest;
  private final double bandwidth;

  /**
   * {@code ranked} are the trials' positions, the best first, with NaN for any outside the space.
   */
  ParzenSampler(List<Dimension> dimensions, List<double[]> ranked) {
    this.dimensions = dimensions;
    int count = Math.min(MOST_GOOD, (ranked.size() + 4) / 5);
    good = ranked.subList(0, count);
    rest = ranked.subList(count, ranked.size());
    bandwidth = 0.3 * StrictMath.pow(ranked.size(), -0.2);
  }

  double[] draw(Random random) {
    return Stream.generate(() -> near(good.get(random.nextInt(good.size())), random))
        .limit(CANDIDATES)
        .map(point -> Map.entry(point, density(good, point) / density(rest, point)))
        .max(Map.Entry.comparingByValue())
        .orElseThrow()
        .getKey();
  }

  private double[] near(double[] centre, Random random) {
    double[] point = new double[centre.length];
    for (int i = 0; i < point.length; i++) {
      if (Double.isNaN(centre[i])) {
        point[i] = random.nextDouble();
      } else if (dimensions.get(i) instanceof Dimension.Choices) {
        point[i] = random.nextDouble() < OTHER_CHOICE ? random.nextDouble() : centre[i];
      } else {
        // What falls beyond an end is reflected there.
        point[i] = Math.abs(Math.IEEEremainder(centre[i] + bandwidth * random.nextGaussian(), 2));
      }
    }
    return point;
  }

  /** The mean of a kernel for each centre, and of an even one, which keeps it above 0. */
  private double density(List<double[]> centres, double[] point) {
    double sum = 1;
    for (double[] centre : centres) {
      double product = 1;
      for (int i = 0; i < point.length; i++) {
        product *= Double.isNaN(centre[i]) ? 1 : kernel(dimensions.get(i), centre[i], point[i]);
      }
      sum += product;
    }
    return sum / (centres.size() + 1);
  }

  private double kernel(Dimension dimension, double centre, double position) {
    if (dimension instanceof Dimension.Choices choices) {
      boolean same = choices.valueAt(centre).equals(choices.valueAt(position));
      return OTHER_CHOICE + (same ? (1 - OTHER_CHOICE) * choices.values().size() : 0);
    }
    double distance = (position - centre) / bandwidth;
    return StrictMath.exp(-distance * distance / 2) / (bandwidth * Math.sqrt(2 * Math.PI));
  }
}
