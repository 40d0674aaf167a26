package dev.lockstep.strategy.internal;

import dev.lockstep.tensor.Scope;
import dev.lockstep.tensor.Tensor;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** The figures of steps that a GPU has been given. All are fetched together, when one is read. */
final class Ledger implements AutoCloseable {
  private static final int MOST_UNREAD = 1000;

  /** One step's. Any thread may read it. */
  final class Entry {
    private final long step = ++steps;
    private final LossTotals weights;
    private final Tensor onGpu;
    private double[] figures = new double[0];

    private Entry(LossTotals weights, Tensor onGpu) {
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
  private long steps;

  /** Where losses are {@code scaled}, a gradient that overflows is no failure. */
  Ledger(long steps, boolean scaled) {
    this.steps = steps;
    this.scaled = scaled;
  }

  /** Takes over {@code figures}: the terms' sums, the gradient's norm, and the loss scale. */
  synchronized Entry add(LossTotals weights, Tensor figures) {
    Entry entry = new Entry(weights, figures.keep());
    unread.add(entry);
    if (unread.size() >= MOST_UNREAD) {
      settle();
    }
    return entry;
  }

  /** Throws if a step was not finite. */
  synchronized void settle() {
    List<Entry> entries = List.copyOf(unread);
    if (entries.isEmpty()) {
      return;
    }
    try (Scope scope = Scope.open()) {
      double[] all =
          Tensor.cat(entries.stream().map(entry -> entry.onGpu).toList(), 0).toDoubleArray();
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
      if (!Double.isFinite(loss) || !(mayOverflow || Double.isFinite(entry.norm()))) {
        throw new NotFinite(entry.step, loss);
      }
    }
  }

  @Override
  public synchronized void close() {
    unread.forEach(entry -> entry.onGpu.close());
    unread.clear();
  }
}
