package dev.lockstep.train.internal;

import dev.lockstep.internal.TimelineSummary;
import java.util.List;

/** What a run keeps out of the API: where its workers' time went, for a job's report. */
public abstract class TimelineSource {
  private final Stepper stepper;

  protected TimelineSource(Stepper stepper) {
    this.stepper = stepper;
  }

  /** See {@link Stepper#timelines}. */
  public static List<TimelineSummary> timelines(TimelineSource run, boolean withSpans) {
    return run.stepper.timelines(withSpans);
  }
}
