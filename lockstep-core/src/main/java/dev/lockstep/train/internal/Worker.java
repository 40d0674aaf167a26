package dev.lockstep.train.internal;

import dev.lockstep.data.Batch;
import dev.lockstep.nn.Module;
import dev.lockstep.nn.internal.Planner;
import dev.lockstep.strategy.internal.step.MicroBatch;
import dev.lockstep.strategy.internal.weights.SharedWeights;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.Supplier;

/**
 * One replica's side of training with parameter servers. It has a model of its own, whose tables
 * are remote.
 */
public interface Worker extends AutoCloseable {
  Module model();

  Planner planner();

  /** The dense weights, which the servers fill. They have no optimizer state. */
  SharedWeights weights();

  /** A slice of a training step's batch, in the current scope. Any thread may call it. */
  Batch read(long step, int slice, int slices);

  /** Whether the chief has the batches, as samples of a stream, in place of {@link #read}. */
  boolean readsStream();

  /** Of such samples, in the current scope. Any thread may call it. */
  Batch batchOf(List<byte[]> samples);

  /** For a {@code TrainStep}. The tables' windows must show the batch's rows. */
  List<Supplier<MicroBatch>> microBatches(Batch batch, long step, int slice);

  /**
   * Scores one share of the validation batches. {@code before} sees each first, to fill the tables'
   * windows.
   */
  byte[] evaluate(int part, int parts, Consumer<Batch> before);

  @Override
  void close();
}
