package dev.lockstep.internal;

import org.slf4j.Logger;

/** News for the user, with its level. Control characters in it are shown as text. */
public record Notice(Level level, String message) {
  public enum Level {
    INFO,
    WARNING
  }

  public Notice {
    message = ControlCharacters.escape(message);
  }

  public static Notice info(String message) {
    return new Notice(Level.INFO, message);
  }

  public static Notice warning(String message) {
    return new Notice(Level.WARNING, message);
  }

  public void log(Logger log) {
    if (level == Level.WARNING) {
      log.warn(message);
    } else {
      log.info(message);
    }
  }

  /** For where there are no levels, as on a terminal. */
  public String line() {
    return level == Level.WARNING ? "warning: " + message : message;
  }
}
