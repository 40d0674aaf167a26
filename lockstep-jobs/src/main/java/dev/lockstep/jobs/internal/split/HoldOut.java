package dev.lockstep.jobs.internal.split;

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
    this(fraction, seed, 0);
  }

  /** As one that has been asked about so many rows. */
  HoldOut(double fraction, long seed, long rows) {
    this.fraction = fraction;
    this.seed = seed;
    row = rows;
    run = Math.max(0, (long) (rows * fraction) - 1);
    chosen = fraction == 0 ? -1 : choose();
    while (fraction > 0 && chosen < row) {
      run++;
      chosen = choose();
    }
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

  private long choose() {
    long start = Math.round(run / fraction);
    long length = Math.round((run + 1) / fraction) - start;
    return start + Math.floorMod(Seeds.derive(seed, Seeds.Use.HOLD_OUT, run), Math.max(1, length));
  }
}
