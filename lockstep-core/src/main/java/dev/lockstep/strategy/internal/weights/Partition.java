package dev.lockstep.strategy.internal.weights;

import java.util.List;

/**
 * The part of a store's flat weights that one shard updates.
 *
 * @param joined whether neighbouring parameters may go to the optimizer in one call
 * @param counts whether this shard is the one of its store that counts the updates
 */
public record Partition(List<WeightStore.Span> spans, boolean joined, boolean counts) {
  /** For a worker whose gradient is applied elsewhere. */
  public static final Partition EMPTY = new Partition(List.of(), false, false);
}
