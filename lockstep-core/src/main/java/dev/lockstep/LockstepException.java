package dev.lockstep;

import org.jspecify.annotations.Nullable;

/** A failure whose message is written for the user: where it happened, and what to do. */
public class LockstepException extends RuntimeException {
  public LockstepException(String message) {
    super(message);
  }

  public LockstepException(String message, @Nullable Throwable cause) {
    super(message, cause);
  }
}
