package dev.lockstep.jobs.internal.table;

import dev.lockstep.model.internal.Column;
import dev.lockstep.model.internal.NumericColumn;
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

  private final Moments plain = new Moments();
  private final Moments logged = new Moments();
  private double min = Double.POSITIVE_INFINITY;
  private double max = Double.NEGATIVE_INFINITY;
  private boolean whole = true;

  void add(double value) {
    plain.add(value);
    logged.add(NumericColumn.logarithm(value));
    min = value < min ? value : min;
    max = value > max ? value : max;
    whole &= (double) (long) value == value;
  }

  void merge(NumberSurvey other) {
    plain.merge(other.plain);
    logged.merge(other.logged);
    min = Math.min(min, other.min);
    max = Math.max(max, other.max);
    whole &= other.whole;
  }

  long count() {
    return plain.count();
  }

  boolean isWhole() {
    return whole;
  }

  boolean isConstant() {
    return plain.isConstant();
  }

  /** Whether, being all different, they would leave few gaps, as row numbers do. */
  boolean isDense() {
    return whole && max - min < 1.25 * count();
  }

  Column fit(String name, @Nullable Boolean log) {
    boolean heavy =
        plain.skewness() > HEAVY_SKEW && max >= LEAST_HEAVY_MAXIMUM && min >= LEAST_HEAVY_MINIMUM;
    // Where nearly all values are 0, the logarithm evens little out, and blurs the amounts.
    boolean taken = log != null ? log : heavy && logged.skewness() * LEAST_GAIN < plain.skewness();
    return new NumericColumn(name, (taken ? logged : plain).scale(), taken);
  }
}
