package dev.lockstep.jobs.internal.table;

import dev.lockstep.model.internal.columns.Scale;
import java.io.Serializable;

/** The mean, deviation and skewness of numbers that are finite as floats. */
sealed interface Moments extends Serializable permits ExactMoments, RunningMoments {
  void add(double value);

  default void add(double value, int times) {
    for (int i = 0; i < times; i++) {
      add(value);
    }
  }

  /** Adds the first so many. */
  default void addAll(double[] values, int size) {
    for (int i = 0; i < size; i++) {
      add(values[i]);
    }
  }

  /** {@code more} is of the same class. */
  void merge(Moments more);

  long count();

  boolean isConstant();

  /** Where all values are equal, it divides by 1. */
  Scale scale();

  double skewness();
}
