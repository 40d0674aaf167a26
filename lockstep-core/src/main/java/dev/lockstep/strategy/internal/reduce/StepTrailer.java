package dev.lockstep.strategy.internal.reduce;

import dev.lockstep.internal.Packet;
import dev.lockstep.metrics.internal.LossTotals;
import java.util.BitSet;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/**
 * What a rank or a GPU knows of a step once backward has run.
 *
 * @param used the parameters that each set of gradients has, by its {@link Gradients#key}
 * @param buffers the length of each buffer's update
 */
record StepTrailer(Map<String, BitSet> used, Map<Integer, Integer> buffers) {
  static StepTrailer of(List<ReplicaGradients> replicas) {
    StepTrailer trailer = new StepTrailer(new TreeMap<>(), new TreeMap<>());
    for (ReplicaGradients replica : replicas) {
      for (Gradients each : replica.gradients()) {
        trailer.used.computeIfAbsent(each.key(), key -> new BitSet()).or(each.used());
      }
      replica.buffers().forEach((index, update) -> trailer.buffers.put(index, update.length()));
    }
    return trailer;
  }

  /** The parameters that any rank has a gradient for, from a term that counts. */
  static BitSet used(List<StepTrailer> ranks, LossTotals totals) {
    BitSet all = new BitSet();
    for (StepTrailer rank : ranks) {
      rank.used.forEach(
          (key, bits) -> {
            if (Gradients.counts(key, totals)) {
              all.or(bits);
            }
          });
    }
    return all;
  }

  static List<Map<Integer, Integer>> lengths(List<StepTrailer> all) {
    return all.stream().map(StepTrailer::buffers).toList();
  }

  static StepTrailer read(Packet.Reader in) {
    StepTrailer trailer = new StepTrailer(new TreeMap<>(), new TreeMap<>());
    for (long left = in.whole(); left > 0; left--) {
      trailer.used.put(in.text(), BitSet.valueOf(in.bytes()));
    }
    while (in.hasMore()) {
      trailer.buffers.put((int) in.whole(), (int) in.whole());
    }
    return trailer;
  }

  /** It must end the packet. */
  Packet write(Packet out) {
    out.put(used.size());
    used.forEach((key, bits) -> out.put(key).put(bits.toByteArray()));
    buffers.forEach((index, length) -> out.put(index.longValue()).put(length.longValue()));
    return out;
  }
}
