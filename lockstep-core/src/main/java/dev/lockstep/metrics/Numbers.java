package dev.lockstep.metrics;

import java.util.Arrays;

/** A growing list of doubles. */
final class Numbers {
  private double[] values = new double[2];
  private int size;

  void add(double... more) {
    int needed = Math.addExact(size, more.length);
    if (needed > values.length) {
      values = Arrays.copyOf(values, Math.max(needed, size + size / 2));
    }
    System.arraycopy(more, 0, values, size, more.length);
    size = needed;
  }

  double get(int index) {
    return values[index];
  }

  int size() {
    return size;
  }

  double[] toArray() {
    return Arrays.copyOf(values, size);
  }
}
