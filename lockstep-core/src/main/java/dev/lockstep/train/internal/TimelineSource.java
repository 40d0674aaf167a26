package dev.lockstep.train.internal;

import dev.lockstep.internal.TimelineSummary;
import java.util.List;

/**
 * What a run keeps out of the API: where its workers' time went, and how it scales, for a job's
 * report.
 */
public abstract class TimelineSource {
  private final Stepper stepper;
  private final Scaling scaling;

  protected TimelineSource(Stepper stepper, Scaling scaling) {
    this.scaling = scaling;
    this.stepper = stepper;
  }

  /** See {@link Stepper#timelines}. */
  public static List<TimelineSummary> timelines(TimelineSource run, boolean withSpans) {
    return run.stepper.timelines(withSpans);
  }

  public static Scaling scaling(TimelineSource run) {
    return run.scaling;
  }
}
