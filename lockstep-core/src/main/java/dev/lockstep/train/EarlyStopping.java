package dev.lockstep.train;

import dev.lockstep.internal.Require;
import org.jspecify.annotations.Nullable;

/** Stops a run whose validation no longer improves, and keeps the best weights. Immutable. */
public final class EarlyStopping {
  final String monitor;
  final int patience;
  final double minDelta;
  final @Nullable Boolean maximize;

  private EarlyStopping(String monitor, int patience, double minDelta, @Nullable Boolean maximize) {
    this.monitor = monitor;
    this.patience = patience;
    this.minDelta = minDelta;
    this.maximize = maximize;
  }

  /**
   * Watches one value of each validation.
   *
   * @param monitor such as {@code val_loss} or {@code val_accuracy}
   * @param patience after how many validations in a row without improvement the run stops
   */
  public static EarlyStopping on(String monitor, int patience) {
    return new EarlyStopping(monitor, Require.positive("patience", patience), 0, null);
  }

  /** A smaller gain does not renew the patience, though its weights are kept. */
  public EarlyStopping minDelta(double minDelta) {
    return new EarlyStopping(
        monitor, patience, Require.notNegative("min_delta", minDelta), maximize);
  }

  /**
   * Needed only for a value of a custom {@link Validation} that is not named like a built-in
   * metric: a metric knows its direction, and a loss falls.
   */
  public EarlyStopping maximize(boolean maximize) {
    return new EarlyStopping(monitor, patience, minDelta, maximize);
  }
}
