package dev.lockstep;

import org.jspecify.annotations.Nullable;

/** A setting, file or row cannot be used. Running again without changing it cannot succeed. */
public final class BadInputException extends LockstepException {
  public BadInputException(String message) {
    super(message);
  }

  public BadInputException(String message, @Nullable Throwable cause) {
    super(message, cause);
  }
}
