package dev.lockstep.strategy.internal.reduce;

import dev.lockstep.strategy.internal.weights.SharedWeights;
import dev.lockstep.tensor.Tensor;
import java.util.ArrayList;
import java.util.List;

/**
 * Neighbouring slots of the flat gradient that cross the network together, and their view of it.
 */
record Bucket(List<SharedWeights.Slot> slots, Tensor gradient) {
  /** See {@link SharedWeights#inBuckets}. */
  static List<Bucket> divide(SharedWeights shared, long leastBytes) {
    List<Bucket> buckets = new ArrayList<>();
    for (List<SharedWeights.Slot> slots : SharedWeights.inBuckets(shared.slots, leastBytes)) {
      long offset = slots.get(0).offset();
      long length = slots.get(slots.size() - 1).paddedEnd() - offset;
      buckets.add(new Bucket(slots, shared.store.gradient.narrow(0, offset, length)));
    }
    return buckets;
  }
}
