package dev.lockstep.strategy.internal;

import dev.lockstep.metrics.internal.LossTotals;
import dev.lockstep.tensor.Scope;
import dev.lockstep.tensor.Tensor;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import java.util.OptionalLong;

/** The figures of steps that a GPU has been given. All are fetched together, when one is read. */
final class Ledger implements AutoCloseable {
  private static final int MOST_UNREAD = 1000;

  /** One step's. Any thread may read it. */
  final class Entry {
    private final long step = ++steps;
    private final LossTotals weights;
    private final BitSet used;
    private final Tensor onGpu;
    private double[] figures = new double[0];

    private Entry(LossTotals weights, BitSet used, Tensor onGpu) {
      this.used = used;
      this.weights = weights;
      this.onGpu = onGpu;
    }

    LossTotals loss() {
      return weights.withSums(read());
    }

    double norm() {
      return read()[weights.names().size()];
    }

    private double[] read() {
      synchronized (Ledger.this) {
        if (figures.length == 0) {
          settle();
        }
        return figures;
      }
    }
  }

  private final List<Entry> unread = new ArrayList<>();
  private final boolean scaled;
  private final Runnable checkRead;

  /** The first step that was not finite, and all after it. */
  private final List<Entry> skipped = new ArrayList<>();

  private long steps;

  /**
   * Where losses are {@code scaled}, a gradient that overflows is no failure. {@code checkRead}
   * throws if what was just fetched cannot be trusted.
   */
  Ledger(long steps, boolean scaled, Runnable checkRead) {
    this.checkRead = checkRead;
    this.steps = steps;
    this.scaled = scaled;
  }

  /** Takes over {@code figures}: the terms' sums, the gradient's norm, and the loss scale. */
  synchronized Entry add(LossTotals weights, BitSet used, Tensor figures) {
    Entry entry = new Entry(weights, used, figures.keep());
    unread.add(entry);
    if (unread.size() >= MOST_UNREAD) {
      settle();
    }
    return entry;
  }

  /** Throws if a step was not finite. */
  synchronized void settle() {
    fetch();
    throwIfFailed();
  }

  /** Throws if a step is known not to have been finite. */
  synchronized void throwIfFailed() {
    if (!skipped.isEmpty()) {
      throw new NotFinite(skipped.get(0).step, skipped.get(0).loss().value());
    }
  }

  /** Takes the skipped steps out of the parameters' counts, and returns the first. Call it once. */
  synchronized OptionalLong uncountSkipped(long[] updates) {
    fetch();
    skipped.forEach(entry -> entry.used.stream().forEach(index -> updates[index]--));
    return skipped.stream().mapToLong(entry -> entry.step).findFirst();
  }

  private void fetch() {
    List<Entry> entries = List.copyOf(unread);
    if (entries.isEmpty()) {
      return;
    }
    try (Scope scope = Scope.open()) {
      double[] all =
          Tensor.cat(entries.stream().map(entry -> entry.onGpu).toList(), 0).toDoubleArray();
      checkRead.run();
      int start = 0;
      for (Entry entry : entries) {
        entry.figures = Arrays.copyOfRange(all, start, start + entry.weights.names().size() + 2);
        start += entry.figures.length;
      }
    }
    close();
    for (Entry entry : entries) {
      double loss = entry.loss().value();
      boolean mayOverflow = scaled && entry.figures[entry.figures.length - 1] > LossScale.LEAST;
      if (!skipped.isEmpty()
          || !Double.isFinite(loss)
          || !(mayOverflow || Double.isFinite(entry.norm()))) {
        skipped.add(entry);
      }
    }
  }

  @Override
  public synchronized void close() {
    unread.forEach(entry -> entry.onGpu.close());
    unread.clear();
  }
}
