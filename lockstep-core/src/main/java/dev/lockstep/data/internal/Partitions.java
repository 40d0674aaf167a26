package dev.lockstep.data.internal;

import dev.lockstep.data.BatchPlan;
import dev.lockstep.internal.Hidden;

/**
 * For rows that are divided among ranks: which of its own one partition gives to a global batch.
 */
public interface Partitions {
  Hidden<Partitions> ACCESS = new Hidden<>(BatchPlan.class);

  /** {@code sizes} are the rows of each partition, which add up to the plan's. */
  long[] rows(BatchPlan plan, long epoch, long step, int partition, long[] sizes);
}
