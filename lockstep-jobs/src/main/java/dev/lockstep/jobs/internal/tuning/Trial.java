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
 * @param failure null unless it failed
 */
record Trial(
    Proposal proposal,
    State state,
    Map<String, Double> metrics,
    List<Point> curve,
    int epochs,
    double seconds,
    @Nullable Failure failure) {
  /** From better to worse. */
  enum State {
    COMPLETE,
    PRUNED,
    FAILED
  }

  /**
   * @param number from 1
   * @param values YAML, by dotted key. The first trial's only describe the job as it stands
   */
  record Proposal(int number, Map<String, String> values) {
    /** What is set in the job. */
    Map<String, String> changes() {
      return number == 1 ? Map.of() : values;
    }
  }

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
