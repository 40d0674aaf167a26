package dev.lockstep.jobs.internal.survey;

import dev.lockstep.jobs.internal.table.FittingRules;
import dev.lockstep.model.internal.columns.Column;
import dev.lockstep.model.internal.columns.NumericColumn;
import java.io.Serializable;
import org.jspecify.annotations.Nullable;

/** Looks at a column's numbers. */
final class NumberSurvey implements Serializable {
  private static final long serialVersionUID = 1;
  private static final double HEAVY_SKEW = 3;
  private static final double LEAST_GAIN = 5;
  private static final double LEAST_HEAVY_MAXIMUM = 20;

  /** Counts use small negative numbers for "unknown". */
  private static final double LEAST_HEAVY_MINIMUM = -10;

  private final Moments plain;
  private final Moments logged;
  private final boolean logarithms;
  private final RowSample sample;
  private final FittingRules rules;
  private final RangeSurvey trained = new RangeSurvey();

  // These cover the held-out rows too, since they decide the column's kind.
  private final DistinctSample distinct = new DistinctSample();
  private final RangeSurvey all = new RangeSurvey();
  private boolean whole = true;
  private long count;

  /**
   * Its quantiles come from at most so many rows. Without {@code logarithms} it is twice as fast.
   */
  NumberSurvey(int sampledRows, boolean logarithms, FittingRules rules) {
    this.logarithms = logarithms;
    this.rules = rules;
    plain = Moments.under(rules);
    logged = Moments.under(rules);
    sample = new RowSample(sampledRows);
  }

  /** Adds each row's number if it is finite, and overwrites the array. */
  void add(double[] numbers, SurveyedRows rows) {
    addToRange(numbers);
    int training = gatherTraining(numbers, rows);
    plain.addAll(numbers, training);
    for (int i = 0; logarithms && i < training; i++) {
      logged.add(NumericColumn.logarithm(numbers[i]));
    }
  }

  private void addToRange(double[] numbers) {
    for (double value : numbers) {
      if (Double.isFinite(value)) {
        count++;
        all.add(value);
        whole = whole && (double) (long) value == value;
        distinct.add(DistinctSample.hash(value), false);
      }
    }
  }

  /** Moves the training rows' numbers to the front, and returns how many they are. */
  private int gatherTraining(double[] numbers, SurveyedRows rows) {
    int size = 0;
    for (int row = 0; row < numbers.length; row++) {
      // Adding 0 makes -0 equal to 0, so that it does not matter which comes first.
      double value = numbers[row] + 0.0;
      if (Double.isFinite(value) && rows.trains(row)) {
        trained.add(value);
        sample.add(value, rows.level(row));
        numbers[size++] = value;
      }
    }
    return size;
  }

  void merge(NumberSurvey other) {
    plain.merge(other.plain);
    logged.merge(other.logged);
    sample.merge(other.sample);
    distinct.merge(other.distinct);
    trained.merge(other.trained);
    all.merge(other.all);
    whole &= other.whole;
    count += other.count;
  }

  long count() {
    return count;
  }

  long distinct() {
    return distinct.estimate();
  }

  boolean isWhole() {
    return whole;
  }

  boolean isAllUnique() {
    return !distinct.hasRepeats() && count >= ValueCounts.LEAST_FOR_UNIQUE;
  }

  /** In the training rows. */
  boolean isConstant() {
    return plain.isConstant();
  }

  /** Whether, being all different, they would leave few gaps, as row numbers do. */
  boolean isDense() {
    return whole && all.greatest() - all.least() < 1.25 * count;
  }

  NumberStatistics statistics(boolean log) {
    double[] sorted = sample.sorted();
    if (sorted.length > 0) {
      sorted[0] = trained.least();
      sorted[sorted.length - 1] = trained.greatest();
    }
    return NumberStatistics.of(sorted, plain.count, log);
  }

  /** Whether it needs a survey that takes logarithms, and is none. */
  boolean lacksLogarithms() {
    return !logarithms && isHeavy();
  }

  private boolean isHeavy() {
    return trained.greatest() >= LEAST_HEAVY_MAXIMUM
        && trained.least() >= LEAST_HEAVY_MINIMUM
        && plain.skewness() > HEAVY_SKEW;
  }

  Column fit(String name, @Nullable Boolean log) {
    // Where nearly all values are 0, the logarithm evens little out, and blurs the amounts.
    boolean taken =
        log != null ? log : isHeavy() && logged.skewness() * LEAST_GAIN < plain.skewness();
    return new NumericColumn(
        name, (taken ? logged : plain).scale(), taken, trained.range(rules), null);
  }
}
