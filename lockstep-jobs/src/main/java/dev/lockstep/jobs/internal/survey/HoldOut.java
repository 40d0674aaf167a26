package dev.lockstep.jobs.internal.survey;

import dev.lockstep.internal.Seeds;

/**
 * Picks the validation rows of a table of unknown length: one at random from each run of {@code 1 /
 * fraction} rows. So the count is right to within one, and a sorted file is sampled evenly.
 */
public final class HoldOut {
  private final double fraction;
  private final long seed;
  private long row;
  private long run;
  private long chosen;

  public HoldOut(double fraction, long seed) {
    this.fraction = fraction;
    this.seed = seed;
    chosen = fraction == 0 ? -1 : choose();
  }

  /** Whether the next row is held out. */
  public boolean next() {
    if (row++ != chosen) {
      return false;
    }
    run++;
    chosen = choose();
    return true;
  }

  /** As {@link #next()}, for so many rows. */
  public boolean[] next(int rows) {
    boolean[] held = new boolean[rows];
    for (int i = 0; i < rows; i++) {
      held[i] = next();
    }
    return held;
  }

  /** How many rows it has been asked about. */
  long rows() {
    return row;
  }

  private long choose() {
    long start = Math.round(run / fraction);
    long length = Math.round((run + 1) / fraction) - start;
    return start + Math.floorMod(Seeds.derive(seed, Seeds.Use.HOLD_OUT, run), Math.max(1, length));
  }
}
