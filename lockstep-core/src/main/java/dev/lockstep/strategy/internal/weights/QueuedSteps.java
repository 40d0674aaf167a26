package dev.lockstep.strategy.internal.weights;

import static java.util.Objects.requireNonNull;

import dev.lockstep.metrics.internal.LossTotals;
import dev.lockstep.optim.internal.Skipping;
import dev.lockstep.tensor.Scope;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.internal.ops.DeviceTensors;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import org.jspecify.annotations.Nullable;

/** The steps that a GPU has been given. Their figures are fetched together, when one is read. */
public final class QueuedSteps implements AutoCloseable {
  private static final int MOST_UNREAD = 1000;

  /** One step's figures: the terms' sums, the norm, and whether it failed. Any thread may read. */
  final class Entry {
    private final long step = ++steps;
    private final BitSet used = upcoming;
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
      synchronized (QueuedSteps.this) {
        if (figures.length == 0) {
          settle();
        }
        return figures;
      }
    }
  }

  /**
   * 1 from the first step on that is not finite, so that the weights stay as they were before it.
   */
  final Tensor failed;

  final Tensor one;
  final @Nullable LossScale scale;
  private final long[] updates;
  private final Runnable checkRead;
  private final List<Entry> unread = new ArrayList<>();

  /** The first step that was not finite, and all after it. */
  private final List<Entry> skipped = new ArrayList<>();

  private BitSet upcoming = new BitSet();
  private long steps;

  /** It lives in the current scope. {@code checkRead} throws if a fetch cannot be trusted. */
  public QueuedSteps(
      SharedWeights weights, @Nullable LossScale scale, long steps, Runnable checkRead) {
    this.scale = scale;
    this.steps = steps;
    this.checkRead = checkRead;
    updates = weights.store.updates;
    failed = DeviceTensors.full(weights.place, 0);
    one = DeviceTensors.full(weights.place, 1);
  }

  /** Throws if a step is known not to have been finite. */
  public synchronized void beforeStep() {
    if (unread.size() >= MOST_UNREAD) {
      fetch();
    }
    throwIfFailed();
  }

  /** Before the parameters that a step has {@code used} are selected. */
  public void beforeUpdate(BitSet used) {
    upcoming = used;
    if (scale != null) {
      scale.countFor(used, updates);
    }
  }

  public void afterUpdate(Verdict verdict) {
    LossScale adapted = scale;
    if (adapted != null) {
      Tensor overflow = requireNonNull(verdict.skipping()).now();
      Runnable undoIfFailed = new Skipping(failed, Optional.empty()).guard(adapted.tensors());
      adapted.adapt(overflow);
      undoIfFailed.run();
    }
  }

  /** Waits for all steps, and throws if one was not finite. */
  public synchronized void settle() {
    fetch();
    throwIfFailed();
  }

  /** Takes the skipped steps out of the parameters' counts, and returns the first. Call it once. */
  public synchronized OptionalLong uncountSkipped() {
    fetch();
    skipped.forEach(entry -> entry.used.stream().forEach(index -> updates[index]--));
    return skipped.stream().mapToLong(entry -> entry.step).findFirst();
  }

  @Override
  public synchronized void close() {
    unread.forEach(entry -> entry.onGpu.close());
    unread.clear();
  }

  synchronized Entry add(LossTotals weights, Tensor sums, Tensor norm) {
    Entry entry =
        new Entry(weights, Tensor.cat(List.of(sums, norm.reshape(1), failed.reshape(1)), 0).keep());
    unread.add(entry);
    return entry;
  }

  private void throwIfFailed() {
    if (!skipped.isEmpty()) {
      throw new NotFinite(skipped.get(0).step, skipped.get(0).loss().value());
    }
  }

  private void fetch() {
    if (unread.isEmpty()) {
      return;
    }
    try (Scope scope = Scope.open()) {
      double[] all =
          Tensor.cat(unread.stream().map(entry -> entry.onGpu).toList(), 0).toDoubleArray();
      checkRead.run();
      int end = 0;
      for (Entry entry : unread) {
        entry.figures = Arrays.copyOfRange(all, end, end + entry.weights.names().size() + 2);
        end += entry.figures.length;
        if (all[end - 1] > 0) {
          skipped.add(entry);
        }
      }
    }
    close();
  }
}
