package dev.lockstep.train.internal;

import dev.lockstep.internal.Notice;
import dev.lockstep.internal.TimelineSummary;
import dev.lockstep.strategy.internal.step.StepResult;
import java.util.List;
import java.util.Optional;
import java.util.function.BooleanSupplier;
import java.util.function.LongToDoubleFunction;
import java.util.function.Predicate;

/**
 * Whoever takes the steps that the trainer's loop asks for: this rank's replicas, or a chief's
 * workers and servers. The loop's thread calls it, and between calls no step is under way.
 */
public interface Stepper {
  /**
   * Takes some of the steps from {@code first} up to {@code until}, counted over all epochs, and
   * tells {@code goOn} of each. Once that says no, only those are finished that leave no gap.
   *
   * @param votes this rank's, for the other ranks
   * @param rate the learning rate of the step that has so many before it
   * @return the votes of all ranks
   */
  int advance(
      long first, long until, int votes, LongToDoubleFunction rate, Predicate<StepResult> goOn);

  /** Scores the weights as they are shown. Empty if any worker was told to {@code giveUp}. */
  Optional<Evaluated> validate(BooleanSupplier giveUp);

  /** How many processes train. */
  int ranks();

  /** Of every worker, since this start. All ranks call it, once, and only rank 0 gets any. */
  List<TimelineSummary> timelines(boolean withSpans);

  /** Why a process that is no rank wants the run suspended, if one does. */
  default Optional<String> suspension() {
    return Optional.empty();
  }

  /** What has happened to such processes since the last call, for the user. */
  default List<Notice> news() {
    return List.of();
  }
}
