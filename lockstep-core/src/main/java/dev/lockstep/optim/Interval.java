package dev.lockstep.optim;

/** What a schedule counts. */
public enum Interval {
  STEP,
  EPOCH
}
