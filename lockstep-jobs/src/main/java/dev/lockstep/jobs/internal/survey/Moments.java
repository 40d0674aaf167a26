package dev.lockstep.jobs.internal.survey;

import dev.lockstep.jobs.internal.table.FittingRules;
import dev.lockstep.model.internal.columns.Scale;
import java.io.Serializable;

/** The mean, deviation and skewness of numbers that are finite as floats. */
abstract sealed class Moments implements Serializable permits ExactMoments, RunningMoments {
  private static final long serialVersionUID = 1;

  long count;

  static Moments under(FittingRules rules) {
    return rules.sumsExactly() ? new ExactMoments() : new RunningMoments();
  }

  abstract void add(double value);

  /** {@code more} is of the same class. */
  abstract void merge(Moments more);

  /** The mean, or with a power of 2 or 3 that central moment. It is 0 if there are no numbers. */
  abstract double moment(int power);

  final void add(double value, int times) {
    for (int i = 0; i < times; i++) {
      add(value);
    }
  }

  /** Adds the first so many. */
  final void addAll(double[] values, int size) {
    for (int i = 0; i < size; i++) {
      add(values[i]);
    }
  }

  final boolean isConstant() {
    return moment(2) == 0;
  }

  /** Where all values are equal, it divides by 1. */
  final Scale scale() {
    return new Scale(moment(1), isConstant() ? 1 : Math.sqrt(moment(2)));
  }

  final double skewness() {
    return isConstant() ? 0 : moment(3) / Math.pow(moment(2), 1.5);
  }
}
