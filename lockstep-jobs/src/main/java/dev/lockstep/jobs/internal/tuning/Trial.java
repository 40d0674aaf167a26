package dev.lockstep.jobs.internal.tuning;

import dev.lockstep.comm.internal.membership.Failure;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * A trial that has ended.
 *
 * @param metrics those of the weights that it kept, or of its best validation if it was pruned
 * @param curve its first validation, each one that was better than all before, and its last
 * @param warnings those of its training and its model, and not of the data
 * @param failure null unless it failed
 */
record Trial(
    Proposal proposal,
    State state,
    Map<String, Double> metrics,
    List<Point> curve,
    int epochs,
    double seconds,
    List<String> warnings,
    @Nullable Failure failure) {
  /** From better to worse. */
  enum State {
    COMPLETE,
    PRUNED,
    FAILED
  }

  /** The {@code number} counts from 1, and the {@code values} are YAML, by dotted key. */
  record Proposal(int number, Map<String, String> values) {}

  /**
   * @param progress the share of its steps that the trial had taken
   * @param gain the {@linkplain SearchMetric#gain best} so far
   */
  record Point(double progress, double gain) {}

  int number() {
    return proposal.number();
  }

  /** On one line; empty unless it failed. */
  String reason() {
    return failure == null ? "" : failure.message().lines().findFirst().orElse("");
  }
}
