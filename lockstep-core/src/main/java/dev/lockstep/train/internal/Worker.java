package dev.lockstep.train.internal;

import dev.lockstep.data.Batch;
import dev.lockstep.metrics.internal.LossTotals;
import dev.lockstep.nn.Module;
import dev.lockstep.strategy.internal.LoneGradient;
import java.util.function.Consumer;

/**
 * One replica's side of training with parameter servers. It has a model of its own, whose tables
 * are remote.
 */
public interface Worker extends AutoCloseable {
  Module model();

  LoneGradient gradient();

  /** A slice of a training step's batch, in the current scope. Any thread may call it. */
  Batch read(long step, int slice, int slices);

  /** Runs forward and backward. The tables' windows must show the batch's rows. */
  LossTotals differentiate(Batch batch, long step, int slice, int slices);

  /**
   * Scores one share of the validation batches. {@code before} sees each first, to fill the tables'
   * windows.
   */
  byte[] evaluate(int part, int parts, Consumer<Batch> before);

  @Override
  void close();
}
