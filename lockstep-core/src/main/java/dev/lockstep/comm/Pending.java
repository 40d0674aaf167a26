package dev.lockstep.comm;

/** A collective operation that is under way. */
public interface Pending<T> {
  /** Whether {@link #await} would return, or throw, at once. */
  boolean isDone();

  /** Waits for the result, whose tensors join the current scope. Call it once. */
  T await();
}
