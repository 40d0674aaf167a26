package dev.lockstep.strategy.internal;

import dev.lockstep.nn.internal.BufferUpdates;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** What a replica hands to the others of its process once backward has run. */
record Delivery(
    Opening opening, List<Gradients> gradients, Map<Integer, BufferUpdates.Update> buffers) {
  /** Each buffer's updates, added up in replica order. */
  static Map<Integer, BufferUpdates.Update> buffersOf(List<Delivery> deliveries) {
    Map<Integer, BufferUpdates.Update> totals = new TreeMap<>();
    deliveries.forEach(
        each ->
            each.buffers.forEach(
                (index, update) -> totals.merge(index, update, BufferUpdates.Update::plus)));
    return totals;
  }

  static List<Gradients> gradientsOf(List<Delivery> deliveries) {
    List<Gradients> all = new ArrayList<>();
    deliveries.forEach(each -> all.addAll(each.gradients));
    return all;
  }
}
