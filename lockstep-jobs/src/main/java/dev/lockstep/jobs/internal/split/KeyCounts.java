package dev.lockstep.jobs.internal.split;

import java.io.Serializable;
import java.util.HashMap;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;

/**
 * Counts rows by key. Where there are too many keys, neighbours share a bucket: the fewest low bits
 * are dropped that make them fit. So the buckets do not depend on the order of the rows.
 */
final class KeyCounts implements Serializable {
  private static final long serialVersionUID = 1;
  private static final int MOST_BUCKETS = 1 << 16;

  private Map<Long, Long> counts = new HashMap<>();
  private int droppedBits;

  void add(long key, long rows) {
    counts.merge(key >> droppedBits, rows, Long::sum);
    while (counts.size() > MOST_BUCKETS) {
      dropBits(1);
    }
  }

  void merge(KeyCounts other) {
    if (other.droppedBits > droppedBits) {
      dropBits(other.droppedBits - droppedBits);
    }
    other.counts.forEach((bucket, rows) -> add(bucket << other.droppedBits, rows));
  }

  /** The rows of each bucket, by the least key that it could hold. */
  NavigableMap<Long, Long> buckets() {
    NavigableMap<Long, Long> sorted = new TreeMap<>();
    counts.forEach((bucket, rows) -> sorted.put(bucket << droppedBits, rows));
    return sorted;
  }

  long rows() {
    return counts.values().stream().mapToLong(rows -> rows).sum();
  }

  private void dropBits(int bits) {
    Map<Long, Long> coarser = new HashMap<>();
    counts.forEach((bucket, rows) -> coarser.merge(bucket >> bits, rows, Long::sum));
    counts = coarser;
    droppedBits += bits;
  }
}
