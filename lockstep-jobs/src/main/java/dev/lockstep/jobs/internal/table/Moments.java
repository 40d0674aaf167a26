package dev.lockstep.jobs.internal.table;

/** A running mean and deviation, by Welford's method. */
final class Moments {
  private long count;
  private double mean;
  private double squares;

  void add(double value) {
    double step = value - mean;
    mean += step / ++count;
    squares += step * (value - mean);
  }

  double mean() {
    return mean;
  }

  /** 1 where all values are equal, so that dividing by it is safe. */
  double deviation() {
    return squares > 0 ? Math.sqrt(squares / count) : 1;
  }
}
