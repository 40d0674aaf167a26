package dev.lockstep.cluster.internal;

import dev.lockstep.cluster.Layout;
import dev.lockstep.internal.Require;
import java.util.function.BooleanSupplier;

/** Chooses how a process uses its cores. */
public final class Layouts {

  /** With fewer rows, a replica spends more time passing gradients than computing them. */
  private static final int LEAST_ROWS = 16;

  private static final double BUSY_SHARE = 0.9;

  private Layouts() {}

  /** Divides the cores among a given number of replicas; each gets at least one thread. */
  public static Layout of(int replicas, int cores) {
    return new Layout(replicas, Math.max(1, cores / Require.positive("replicas", replicas)), cores);
  }

  /** The layout that a user's settings leave, in which 0 stands for a count that is not given. */
  public static Layout choose(
      int cores, int batchSize, int replicas, int threads, BooleanSupplier blasPerCaller) {
    if (threads > 0) {
      return new Layout(replicas > 0 ? replicas : Math.max(1, cores / threads), threads, cores);
    }
    return replicas > 0
        ? of(replicas, cores)
        : choose(cores, batchSize, blasPerCaller.getAsBoolean());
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
}
