package dev.lockstep.jobs.internal.survey;

import dev.lockstep.internal.Seeds;
import java.io.Serializable;
import java.util.Arrays;
import java.util.stream.IntStream;

/**
 * The numbers of the rows whose own number has a hash that starts with enough zeros: as few zeros
 * as keep the sample within its limit. So it does not depend on the order in which rows are added.
 */
final class RowSample implements Serializable {
  private static final long serialVersionUID = 1;

  private final int limit;
  private double[] values = new double[8];
  private byte[] levels = new byte[8];
  private int size;
  private int leastLevel;

  RowSample(int limit) {
    this.limit = limit;
  }

  static byte levelOf(long row) {
    return (byte) Long.numberOfLeadingZeros(Seeds.next(0, row));
  }

  /** {@code level} is the row's. */
  void add(double value, byte level) {
    if (level >= leastLevel) {
      append(value, level);
    }
  }

  void merge(RowSample other) {
    raiseTo(Math.max(leastLevel, other.leastLevel));
    IntStream.range(0, other.size).forEach(i -> add(other.values[i], other.levels[i]));
  }

  double[] sorted() {
    double[] sorted = Arrays.copyOf(values, size);
    Arrays.sort(sorted);
    return sorted;
  }

  private void append(double value, byte level) {
    if (size == values.length) {
      values = Arrays.copyOf(values, Math.min(2 * size, limit + 1));
      levels = Arrays.copyOf(levels, values.length);
    }
    values[size] = value;
    levels[size++] = level;
    while (size > limit) {
      raiseTo(leastLevel + 1);
    }
  }

  private void raiseTo(int level) {
    leastLevel = level;
    int kept = 0;
    for (int i = 0; i < size; i++) {
      if (levels[i] >= level) {
        values[kept] = values[i];
        levels[kept++] = levels[i];
      }
    }
    size = kept;
  }
}
