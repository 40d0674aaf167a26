package dev.lockstep.jobs.internal.table;

import dev.lockstep.model.internal.columns.Scale;

/**
 * Moments by Welford's method, whose last bits depend on the order of the numbers. Format 1 has
 * these.
 */
final class RunningMoments implements Moments {
  private static final long serialVersionUID = 1;
  private long count;
  private double mean;
  private double squares;
  private double cubes;

  @Override
  public void add(double value) {
    double step = value - mean;
    double share = step / ++count;
    double square = step * share * (count - 1);
    mean += share;
    cubes += square * share * (count - 2) - 3 * share * squares;
    squares += square;
  }

  /** By the pairwise formulas of Chan and Pébay. */
  @Override
  public void merge(Moments more) {
    RunningMoments other = (RunningMoments) more;
    if (other.count == 0) {
      return;
    }
    double all = (double) (count + other.count);
    double own = count / all;
    double theirs = other.count / all;
    double step = other.mean - mean;
    cubes +=
        other.cubes
            + step * step * step * all * own * theirs * (own - theirs)
            + 3 * step * (own * other.squares - theirs * squares);
    squares += other.squares + step * step * all * own * theirs;
    mean += step * theirs;
    count += other.count;
  }

  @Override
  public long count() {
    return count;
  }

  @Override
  public boolean isConstant() {
    return squares == 0;
  }

  @Override
  public Scale scale() {
    return new Scale(mean, isConstant() ? 1 : Math.sqrt(squares / count));
  }

  @Override
  public double skewness() {
    return isConstant() ? 0 : cubes / count / Math.pow(squares / count, 1.5);
  }
}
