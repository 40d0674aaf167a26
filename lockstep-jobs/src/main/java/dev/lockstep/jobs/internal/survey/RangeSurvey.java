package dev.lockstep.jobs.internal.survey;

import dev.lockstep.jobs.internal.table.FittingRules;
import dev.lockstep.model.internal.columns.Range;
import java.io.Serializable;

/** The least and the greatest of some numbers. */
final class RangeSurvey implements Serializable {
  private static final long serialVersionUID = 1;

  private double least = Double.POSITIVE_INFINITY;
  private double greatest = Double.NEGATIVE_INFINITY;

  void add(double value) {
    least = value < least ? value : least;
    greatest = value > greatest ? value : greatest;
  }

  void merge(RangeSurvey other) {
    least = Math.min(least, other.least);
    greatest = Math.max(greatest, other.greatest);
  }

  double least() {
    return least;
  }

  double greatest() {
    return greatest;
  }

  /** What a column is to keep its values within. */
  Range range(FittingRules rules) {
    return rules.boundsColumns() && least <= greatest ? new Range(least, greatest) : Range.ALL;
  }
}
