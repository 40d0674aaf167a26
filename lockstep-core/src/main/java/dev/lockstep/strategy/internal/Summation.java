package dev.lockstep.strategy.internal;

import dev.lockstep.metrics.internal.LossTotals;
import java.util.BitSet;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** One replica's part in adding up a step's gradients. Its methods are called in this order. */
interface Summation extends AutoCloseable {
  /**
   * The outcome, which is the same on all workers.
   *
   * @param used the parameters that have a gradient; none if a vote halted the step
   * @param changeBuffers for replica 0 to run, while no other reads them
   * @param busyNanos how long each rank worked, not waited, for the step before
   */
  record Sum(Opening total, BitSet used, Runnable changeBuffers, List<Long> busyNanos) {}

  /** Takes gradients while backward is still running. */
  interface Early {
    /** {@code all} gain no member from now on, and only {@code awaited} parameters may change. */
    void begin(List<Gradients> all, BitSet awaited);

    void deliver(int parameter);
  }

  /** Null unless there is a network to keep busy. */
  @Nullable Early early();

  /** After the last forward pass. */
  void open(Opening own);

  /** Optional: waits for the losses of all workers. */
  LossTotals totals();

  /** Leaves the dense sum in the flat gradient, and the tables' in the shards. */
  Sum add(List<Delivery> deliveries, Shards shards);

  /** No replica may be reading what this one has made. */
  @Override
  void close();
}
