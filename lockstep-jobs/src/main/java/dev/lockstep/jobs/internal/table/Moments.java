package dev.lockstep.jobs.internal.table;

import dev.lockstep.model.internal.Scale;

/** A running mean, deviation and skewness, by Welford's method. */
final class Moments {
  private long count;
  private double mean;
  private double squares;
  private double cubes;

  void add(double value) {
    double step = value - mean;
    double share = step / ++count;
    double square = step * share * (count - 1);
    mean += share;
    cubes += square * share * (count - 2) - 3 * share * squares;
    squares += square;
  }

  long count() {
    return count;
  }

  boolean isConstant() {
    return squares == 0;
  }

  /** Where all values are equal, it divides by 1. */
  Scale scale() {
    return new Scale(mean, isConstant() ? 1 : Math.sqrt(squares / count));
  }

  double skewness() {
    return isConstant() ? 0 : cubes / count / Math.pow(squares / count, 1.5);
  }
}
