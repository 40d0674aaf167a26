package dev.lockstep.internal;

import dev.lockstep.internal.text.ControlCharacters;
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

  /** One line, whatever the paths and names in it hold. */
  public static Notice info(String message) {
    return new Notice(Level.INFO, ControlCharacters.escapeAll(message));
  }

  /** One line, whatever the paths and names in it hold. */
  public static Notice warning(String message) {
    return new Notice(Level.WARNING, ControlCharacters.escapeAll(message));
  }

  /** For text whose line ends are meant, such as a program's output or a failure's report. */
  public static Notice ofLines(Level level, String lines) {
    return new Notice(level, lines);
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
