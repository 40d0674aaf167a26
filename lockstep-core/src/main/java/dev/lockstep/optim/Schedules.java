package dev.lockstep.optim;

import dev.lockstep.internal.Require;

/** The usual schedules. Each counts steps or epochs. */
public final class Schedules {
  private Schedules() {}

  public static Schedule constant() {
    return position -> 1;
  }

  /**
   * Rises in equal parts from {@code 1 / length} of the rate, and reaches it at the last of them.
   */
  public static Schedule warmup(long length, Interval interval) {
    Require.atLeast("the length of a warm-up", length, 1);
    return position -> Math.min(1, (position.done(interval) + 1.0) / length);
  }

  /**
   * Multiplies the rate by {@code gamma} every {@code size} intervals: PyTorch's {@code StepLR}.
   */
  public static Schedule step(long size, double gamma, Interval interval) {
    Require.atLeast("step_size", size, 1);
    Require.positive("gamma", gamma);
    return position -> Math.pow(gamma, (double) Math.floorDiv(position.done(interval), size));
  }

  /**
   * The linear scaling rule, for a rate that was tuned on a smaller batch. It starts at that rate,
   * and moves a little each step until it is {@code batchSize / baseBatchSize} times that.
   *
   * @param warmup how long the move takes; 0 for none
   */
  public static Schedule linearScaling(
      int baseBatchSize, int batchSize, long warmup, Interval interval) {
    double target =
        (double) Require.positive("batch_size", batchSize)
            / Require.positive("base_batch_size", baseBatchSize);
    Require.atLeast("the length of a warm-up", warmup, 0);
    return position -> {
      double steps =
          interval == Interval.STEP
              ? (double) warmup
              : (double) warmup * position.steps() / position.epochs();
      return position.step() >= steps ? target : 1 + (target - 1) * position.step() / steps;
    };
  }

  /** Falls along half a cosine to 0 at the end of the run. */
  public static Schedule cosine(Interval interval) {
    return cosine(0, interval);
  }

  /** Falls along half a cosine to {@code floor} times the rate at the end of the run. */
  public static Schedule cosine(double floor, Interval interval) {
    Require.fraction("the floor of a cosine", floor);
    return position -> cosine(position.done(interval), position.total(interval), floor);
  }

  /** Falls along half a cosine to {@code floor} times the rate, and stays there. */
  public static Schedule cosine(long length, double floor, Interval interval) {
    Require.atLeast("the length of a cosine", length, 1);
    Require.fraction("the floor of a cosine", floor);
    return position -> cosine(position.done(interval), length, floor);
  }

  private static double cosine(long done, long length, double floor) {
    return floor + (1 - floor) * (1 + Math.cos(Math.PI * Math.min(done, length) / length)) / 2;
  }

  /** Lowers the rate when a value, such as {@code val_loss}, stops improving. */
  public static Plateau.Builder plateau(String monitor, Interval interval) {
    return new Plateau.Builder(monitor, interval);
  }
}
