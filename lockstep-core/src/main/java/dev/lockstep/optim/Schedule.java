package dev.lockstep.optim;

import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;

/**
 * Scales the learning rate as training goes on. Immutable; {@link Schedules} has the usual ones.
 */
@FunctionalInterface
public interface Schedule {
  /**
   * How far a run has come.
   *
   * @param step the steps done so far
   * @param epoch the epochs done so far
   * @param steps the steps of the whole run
   * @param epochs the epochs of the whole run
   */
  record Position(long step, long epoch, long steps, long epochs) {
    public long done(Interval interval) {
      return interval == Interval.STEP ? step : epoch;
    }

    public long total(Interval interval) {
      return interval == Interval.STEP ? steps : epochs;
    }
  }

  /** What the optimizer's rate is multiplied by for the next step. */
  double factor(Position position);

  /**
   * The schedule that follows once these values are known. With {@code STEP} they are those of a
   * step or of a validation; with {@code EPOCH}, those of an epoch's report.
   */
  default Schedule after(Interval interval, Map<String, Double> values) {
    return this;
  }

  /** The names of the values that {@link #after} waits for, so that a misspelt one fails early. */
  default Set<String> monitored() {
    return Set.of();
  }

  /** This schedule, told for which monitored values higher is better. A trainer calls it first. */
  default Schedule withDirections(Predicate<String> higherIsBetter) {
    return this;
  }

  /** For a checkpoint: all that {@link #after} has changed, always as the same count of numbers. */
  default double[] state() {
    return new double[0];
  }

  /** This schedule as it was when {@link #state} gave these numbers. */
  default Schedule withState(double[] state) {
    return this;
  }

  /** Both schedules at once, such as a warm-up and a decay. */
  default Schedule times(Schedule other) {
    return new Product(this, other);
  }
}
