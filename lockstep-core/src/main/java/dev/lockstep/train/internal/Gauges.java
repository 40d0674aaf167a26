package dev.lockstep.train.internal;

import dev.lockstep.internal.Hidden;
import dev.lockstep.internal.TimelineSummary;
import dev.lockstep.train.Training;
import java.util.List;
import java.util.OptionalInt;

/** What a job's own listeners may read of a run, beyond what any listener can. */
public final class Gauges {
  /** What {@link Training} installs when its class is loaded. */
  public interface Access {
    List<TimelineSummary> timesheets(Training training, boolean withSpans);

    OptionalInt buffered(Training training);
  }

  public static final Hidden<Access> ACCESS = new Hidden<>(Training.class);

  private Gauges() {}

  /** Of every worker, since this start. All ranks call it, once, and only rank 0 gets any. */
  public static List<TimelineSummary> timesheets(Training training, boolean withSpans) {
    return ACCESS.get().timesheets(training, withSpans);
  }

  /** For a stream, the samples in this rank's buffer. */
  public static OptionalInt buffered(Training training) {
    return ACCESS.get().buffered(training);
  }
}
