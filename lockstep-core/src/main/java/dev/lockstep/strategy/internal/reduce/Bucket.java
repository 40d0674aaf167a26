package dev.lockstep.strategy.internal.reduce;

import dev.lockstep.strategy.internal.weights.SharedWeights;
import dev.lockstep.tensor.Tensor;
import java.util.ArrayList;
import java.util.List;

/**
 * Neighbouring slots of the flat gradient that cross the network together, and their view of it.
 */
record Bucket(List<SharedWeights.Slot> slots, Tensor gradient) {
  /** From the last parameters to the first, which is roughly the order in which backward ends. */
  static List<Bucket> divide(SharedWeights shared, long leastBytes) {
    List<Bucket> buckets = new ArrayList<>();
    int end = shared.slots.size();
    for (int first = end - 1; first >= 0; first--) {
      long offset = shared.slots.get(first).offset();
      long length = shared.slots.get(end - 1).paddedEnd() - offset;
      if (first == 0 || length * Float.BYTES >= leastBytes) {
        buckets.add(
            new Bucket(
                shared.slots.subList(first, end), shared.store.gradient.narrow(0, offset, length)));
        end = first;
      }
    }
    return buckets;
  }
}
