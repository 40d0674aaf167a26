package dev.lockstep;

import dev.lockstep.internal.text.ControlCharacters;
import org.jspecify.annotations.Nullable;

/** A failure whose message is written for the user: where it happened, and what to do. */
public class LockstepException extends RuntimeException {
  public LockstepException(String message) {
    super(message);
  }

  public LockstepException(String message, @Nullable Throwable cause) {
    super(message, cause);
  }

  /** Control characters, as a file's name or a cell may bring, are shown as text. */
  @Override
  public @Nullable String getMessage() {
    String message = super.getMessage();
    return message == null ? null : ControlCharacters.escape(message);
  }
}
