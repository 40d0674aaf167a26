package dev.lockstep.jobs.internal.survey;

/**
 * Moments by Welford's method, whose last bits depend on the order of the numbers. Format 1 has
 * these.
 */
final class RunningMoments extends Moments {
  private static final long serialVersionUID = 1;

  private double mean;
  private double squares;
  private double cubes;

  @Override
  void add(double value) {
    double step = value - mean;
    double share = step / ++count;
    double square = step * share * (count - 1);
    mean += share;
    cubes += square * share * (count - 2) - 3 * share * squares;
    squares += square;
  }

  /** By the pairwise formulas of Chan and Pébay. */
  @Override
  void merge(Moments more) {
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
  double moment(int power) {
    return power == 1 ? mean : (power == 2 ? squares : cubes) / Math.max(1, count);
  }
}
