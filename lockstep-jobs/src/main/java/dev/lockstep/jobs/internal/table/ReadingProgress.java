package dev.lockstep.jobs.internal.table;

/** Hears how far a pass over a table has come, on the thread that leads the pass. */
public interface ReadingProgress {
  ReadingProgress NONE = (what, share) -> {};

  /** {@code share} is from 0 to 1, and is 1 exactly once: when the pass ends, well or badly. */
  void onReading(String what, double share);
}
