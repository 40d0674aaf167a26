package dev.lockstep.strategy.internal;

import dev.lockstep.internal.Packet;
import dev.lockstep.metrics.internal.LossTotals;
import java.util.BitSet;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/**
 * What a rank knows of a step once backward has run.
 *
 * @param used the parameters that each set of gradients has, by its {@link Gradients#key}
 * @param buffers the length of each buffer's update
 */
record Closing(Map<String, BitSet> used, Map<Integer, Integer> buffers) {
  static Closing of(List<Delivery> deliveries) {
    Closing closing = new Closing(new TreeMap<>(), new TreeMap<>());
    for (Delivery delivery : deliveries) {
      delivery
          .gradients()
          .forEach(
              each ->
                  closing.used.computeIfAbsent(each.key(), key -> new BitSet()).or(each.used()));
      delivery
          .buffers()
          .forEach((index, update) -> closing.buffers.put(index, update.sums().length));
    }
    return closing;
  }

  /** The parameters that any rank has a gradient for, from a term that counts. */
  static BitSet used(List<Closing> ranks, LossTotals totals) {
    BitSet all = new BitSet();
    for (Closing rank : ranks) {
      rank.used.forEach(
          (key, bits) -> {
            if (Gradients.counts(key, totals)) {
              all.or(bits);
            }
          });
    }
    return all;
  }

  static Closing read(Packet.Reader in) {
    Closing closing = new Closing(new TreeMap<>(), new TreeMap<>());
    for (long left = in.whole(); left > 0; left--) {
      closing.used.put(in.text(), BitSet.valueOf(in.bytes()));
    }
    while (in.hasMore()) {
      closing.buffers.put((int) in.whole(), (int) in.whole());
    }
    return closing;
  }

  /** It must end the packet. */
  Packet write(Packet out) {
    out.put(used.size());
    used.forEach((key, bits) -> out.put(key).put(bits.toByteArray()));
    buffers.forEach((index, length) -> out.put(index.longValue()).put(length.longValue()));
    return out;
  }
}
