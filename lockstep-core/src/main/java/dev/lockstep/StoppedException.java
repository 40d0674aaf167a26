package dev.lockstep;

/** Training was asked to stop early, and left a checkpoint to resume from. Exit status 75. */
public final class StoppedException extends LockstepException {
  public StoppedException(String message) {
    super(message);
  }
}
