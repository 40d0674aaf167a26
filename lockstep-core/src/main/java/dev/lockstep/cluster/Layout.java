package dev.lockstep.cluster;

import dev.lockstep.internal.Require;
import dev.lockstep.internal.Spelling;

/**
 * How one process uses its cores.
 *
 * @param replicas the threads that each train on a slice of the batch
 * @param threads the threads that each replica's operations use
 * @param cores the cores that the process may use
 */
public record Layout(int replicas, int threads, int cores) {
  private static final int MOST_REPLICAS = 1024;

  /** With fewer rows, a replica spends more time passing gradients than computing them. */
  private static final int LEAST_ROWS = 16;

  private static final double BUSY_SHARE = 0.9;

  public Layout {
    Require.positive("replicas", replicas);
    Require.that(
        replicas <= MOST_REPLICAS,
        "replicas must be at most " + MOST_REPLICAS + ", not " + replicas);
    Require.positive("threads", threads);
    Require.that(
        threads <= MOST_REPLICAS, "threads must be at most " + MOST_REPLICAS + ", not " + threads);
  }

  /** Divides the cores among a given number of replicas; each gets at least one thread. */
  public static Layout of(int replicas, int cores) {
    return new Layout(replicas, Math.max(1, cores / Require.positive("replicas", replicas)), cores);
  }

  /**
   * The most replicas that each get 16 rows and together keep nine tenths of the cores busy.
   *
   * @param blasPerCaller false where several replicas get only one BLAS thread each. If that would
   *     leave over half the cores without one, a single replica takes them all.
   */
  public static Layout choose(int cores, int batchSize, boolean blasPerCaller) {
    int replicas = Math.max(1, Math.min(cores, batchSize / LEAST_ROWS));
    if (!blasPerCaller) {
      return of(2 * replicas >= cores && replicas > 1 ? replicas : 1, cores);
    }
    while (cores - cores % replicas < BUSY_SHARE * cores) {
      replicas--;
    }
    return of(replicas, cores);
  }

  @Override
  public String toString() {
    return Spelling.count(replicas, "replica")
        + " of "
        + Spelling.count(threads, "thread")
        + " on "
        + Spelling.count(cores, "core")
        + (replicas * threads > cores ? " (oversubscribed)" : "");
  }
}
