package dev.lockstep.model.internal;

import dev.lockstep.internal.Setting;
import java.util.Arrays;
import java.util.Locale;

/** What is predicted. */
public enum Task {
  BINARY,
  MULTICLASS,
  REGRESSION;

  public static Task read(Setting setting) {
    return valueOf(
        setting
            .choice(Arrays.stream(values()).map(Task::toString).toList())
            .toUpperCase(Locale.ROOT));
  }

  @Override
  public String toString() {
    return name().toLowerCase(Locale.ROOT);
  }
}
