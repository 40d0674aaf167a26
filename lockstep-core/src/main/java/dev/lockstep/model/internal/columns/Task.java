package dev.lockstep.model.internal.columns;

import dev.lockstep.internal.Setting;

/** What is predicted. */
public enum Task {
  BINARY,
  MULTICLASS,
  REGRESSION;

  public static Task read(Setting setting) {
    return setting.require().choice(Task.class, BINARY);
  }

  @Override
  public String toString() {
    return Setting.spell(this);
  }
}
