package dev.lockstep.jobs.internal.scoring;

import java.math.BigDecimal;
import java.math.MathContext;
import java.util.HashMap;
import java.util.Map;

/**
 * The weights of a binary classifier's four outcomes, at any threshold between {@code low} and
 * {@code high}. A share of no rows is NaN.
 */
public record OperatingPoint(
    double low,
    double high,
    double truePositives,
    double falsePositives,
    double falseNegatives,
    double trueNegatives) {

  /** The shortest decimal in the middle half of its range, so that no row is near it. */
  public double threshold() {
    double middle = (low + high) / 2;
    for (int digits = 1; digits < 17; digits++) {
      double round = new BigDecimal(middle).round(new MathContext(digits)).doubleValue();
      if (Math.abs(round - middle) <= (high - low) / 4) {
        return round;
      }
    }
    return low;
  }

  public double positives() {
    return truePositives + falseNegatives;
  }

  public double negatives() {
    return falsePositives + trueNegatives;
  }

  public double positiveShare() {
    return positives() / (positives() + negatives());
  }

  /** The share of the rows that are called positive. */
  public double predictedShare() {
    return (truePositives + falsePositives) / (positives() + negatives());
  }

  public double precision() {
    return truePositives / (truePositives + falsePositives);
  }

  public double recall() {
    return truePositives / positives();
  }

  public double falsePositiveRate() {
    return falsePositives / negatives();
  }

  public double f1() {
    return 2 * truePositives / (truePositives + falsePositives + positives());
  }

  public double accuracy() {
    return (truePositives + trueNegatives) / (positives() + negatives());
  }

  /** The {@link Thresholds#METRICS} as a history has them: 0 for a share of no rows. */
  public Map<String, Double> metrics() {
    Map<String, Double> all =
        new HashMap<>(
            Map.of(
                "accuracy", accuracy(), "precision", precision(), "recall", recall(), "f1", f1()));
    all.replaceAll((name, value) -> value.isNaN() ? 0.0 : value);
    return all;
  }

  public double balancedAccuracy() {
    return (recall() + 1 - falsePositiveRate()) / 2;
  }
}
