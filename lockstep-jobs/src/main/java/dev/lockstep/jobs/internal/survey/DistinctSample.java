package dev.lockstep.jobs.internal.survey;

import dev.lockstep.internal.Seeds;
import java.io.Serializable;
import java.util.stream.IntStream;

/**
 * Counts distinct values by their hashes, in bounded memory: exactly while they fit, and then from
 * those whose hash starts with enough zeros (Gibbons' distinct sampling). A value is sampled with
 * all its occurrences or with none, so the order and the division of the values do not matter.
 */
final class DistinctSample implements Serializable {
  private static final long serialVersionUID = 1;
  private static final int MOST_VALUES = 2048;

  /** Open addressing. */
  private long[] hashes = new long[8];

  /** By slot: 0 if it is free, 1 for a value seen once, and 2 for one seen again. */
  private byte[] times = new byte[8];

  private int size;
  private int zeros;

  static long hash(double value) {
    return Seeds.next(Double.doubleToRawLongBits(value + 0.0), 0);
  }

  static long hash(String text) {
    long hash = 0;
    for (int i = 0; i < text.length(); i++) {
      hash = Seeds.next(hash, text.charAt(i));
    }
    return hash;
  }

  void add(long hash, boolean repeated) {
    if (Long.numberOfLeadingZeros(hash) >= zeros) {
      put(hash, repeated);
      while (size > MOST_VALUES) {
        rebuild(zeros + 1, hashes.length);
      }
    }
  }

  void merge(DistinctSample other) {
    rebuild(Math.max(zeros, other.zeros), hashes.length);
    for (int slot = 0; slot < other.hashes.length; slot++) {
      if (other.times[slot] > 0) {
        add(other.hashes[slot], other.times[slot] > 1);
      }
    }
  }

  /** Exact up to 2,048, and typically within 3% beyond. */
  long estimate() {
    return (long) size << zeros;
  }

  /** Whether any of the sampled values came twice. */
  boolean hasRepeats() {
    return IntStream.range(0, times.length).anyMatch(slot -> times[slot] > 1);
  }

  private void put(long hash, boolean repeated) {
    int slot = (int) hash & (hashes.length - 1);
    while (times[slot] > 0 && hashes[slot] != hash) {
      slot = (slot + 1) & (hashes.length - 1);
    }
    if (times[slot] > 0) {
      times[slot] = 2;
      return;
    }
    hashes[slot] = hash;
    times[slot] = (byte) (repeated ? 2 : 1);
    if (++size > hashes.length * 5 / 8) {
      rebuild(zeros, 2 * hashes.length);
    }
  }

  private void rebuild(int leastZeros, int slots) {
    long[] oldHashes = hashes;
    byte[] oldTimes = times;
    hashes = new long[slots];
    times = new byte[slots];
    size = 0;
    zeros = leastZeros;
    for (int slot = 0; slot < oldHashes.length; slot++) {
      if (oldTimes[slot] > 0 && Long.numberOfLeadingZeros(oldHashes[slot]) >= zeros) {
        put(oldHashes[slot], oldTimes[slot] > 1);
      }
    }
  }
}
