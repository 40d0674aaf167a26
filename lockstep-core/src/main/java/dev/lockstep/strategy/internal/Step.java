package dev.lockstep.strategy.internal;

import dev.lockstep.metrics.internal.LossTotals;
import dev.lockstep.nn.Loss;
import dev.lockstep.nn.internal.BufferUpdates;
import java.util.List;
import java.util.OptionalLong;
import java.util.function.DoubleSupplier;
import java.util.function.Supplier;

/** One replica's side of a training step. All workers call {@link #run} together. */
public interface Step extends AutoCloseable {
  /**
   * The same on every worker. Reading the loss or the norm of a step on a GPU waits for that.
   *
   * @param gradientNorm before clipping
   * @param votes if they {@link Votes#halt}, nothing was updated
   * @param busyNanos how long each rank worked, not waited, for the step before; empty for one rank
   */
  record Result(
      LossTotals loss,
      long rows,
      DoubleSupplier gradientNorm,
      double rate,
      int votes,
      List<Long> busyNanos) {
    static Result halted(Opening total) {
      return new Result(total.loss(), 0, () -> 0, total.rate(), total.votes(), List.of());
    }
  }

  /**
   * Differentiates, adds up, decides and updates.
   *
   * @param microBatches each computes a loss; a worker with no rows has none
   * @param rate the learning rate; worker 0's counts
   * @param votes for the other ranks; 0 if there are none
   */
  Result run(
      List<Supplier<Loss>> microBatches,
      long rows,
      double rate,
      int votes,
      BufferUpdates bufferUpdates);

  /**
   * Replicas with weights of their own copy what a checkpoint or a listener has written to the
   * first one's. All call it.
   */
  void follow();

  /** Waits until all steps have been carried out, and throws if one was not finite. */
  void settle();

  /**
   * Last in a run, however that ends. Waits for the steps, and takes those that a GPU has skipped
   * as not finite out of all counts. Returns the first of them.
   */
  default OptionalLong finish() {
    return OptionalLong.empty();
  }

  /** Runs work that copies to the GPU on a thread other than the replica's. */
  default <T> T prefetching(Supplier<T> work) {
    return work.get();
  }

  /** Call only once no replica is running. */
  @Override
  void close();

  /** What a gradient of this norm is multiplied by. */
  static double clipFactor(double clipNorm, double norm) {
    return Math.min(1, clipNorm / (norm + 1e-6));
  }
}
