package dev.lockstep.strategy.internal.step;

import dev.lockstep.nn.Buffer;
import dev.lockstep.nn.Module;
import dev.lockstep.nn.internal.BufferUpdates;
import dev.lockstep.nn.internal.Planner;
import dev.lockstep.strategy.internal.reduce.DeviceQueue;
import dev.lockstep.strategy.internal.reduce.Gradients;
import dev.lockstep.strategy.internal.reduce.Reducer;
import dev.lockstep.strategy.internal.reduce.ReplicaGradients;
import dev.lockstep.strategy.internal.reduce.StepHeader;
import dev.lockstep.strategy.internal.reduce.Summed;
import dev.lockstep.strategy.internal.reduce.Votes;
import dev.lockstep.strategy.internal.threads.Workers;
import dev.lockstep.strategy.internal.weights.ReplicaModels;
import dev.lockstep.strategy.internal.weights.Shard;
import dev.lockstep.strategy.internal.weights.SharedWeights;
import dev.lockstep.strategy.internal.weights.Verdict;
import dev.lockstep.tensor.Scope;
import java.util.List;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** One worker's side of a training step, on any layout. All that share a batch run it together. */
public final class TrainStep implements AutoCloseable {
  private final Passes passes;
  private final Reducer reducer;
  private final Shard shard;
  private final List<Buffer> buffers;
  private final double clipNorm;
  private long applied;
  private boolean isUpdating;

  /**
   * Its views live in the current scope.
   *
   * @param peers null for a worker that meets no other
   * @param clipNorm infinite for no clipping
   */
  public TrainStep(
      SharedWeights weights,
      Module model,
      Planner planner,
      Reducer reducer,
      @Nullable Workers peers,
      double clipNorm) {
    this.reducer = reducer;
    this.clipNorm = clipNorm;
    StepProgram eager = new EagerProgram(weights, model, reducer);
    passes =
        new Passes(
            new PlannedProgram(planner, eager, weights, model, reducer), model, reducer, peers);
    shard = new Shard(weights.store, reducer.partition());
    buffers = ReplicaModels.distinctBuffers(model);
  }

  /**
   * Differentiates, adds up, decides and updates.
   *
   * @param microBatches a worker with no rows has none
   * @param own this worker's rows, rate and votes, with no loss yet
   * @param updates where the model's layers leave their changes to buffers
   */
  public StepResult run(
      List<Supplier<MicroBatch>> microBatches, StepHeader own, BufferUpdates updates) {
    clear();
    reducer.queue().beforeStep();
    try (Scope scope = Scope.open()) {
      List<Gradients> gradients = passes.run(microBatches, own);
      Summed summed =
          reducer.reduce(new ReplicaGradients(own, gradients, updates.drainBy(buffers)));
      StepHeader all = summed.header();
      if (Votes.halt(all.votes())) {
        return new StepResult(all.loss(), 0, () -> 0, all.rate(), all.votes(), List.of());
      }
      Verdict verdict =
          reducer.verdict(summed, shard.select(summed.used(), summed.rows()), clipNorm);
      // By now every replica has read our gradients.
      clear();
      summed.buffers().apply(buffers, verdict);
      reducer.commit();
      isUpdating = true;
      shard.apply(verdict, all.rate());
      applied++;
      isUpdating = false;
      reducer.publish(verdict);
      return new StepResult(
          verdict.loss(), all.rows(), verdict.norm(), all.rate(), all.votes(), summed.busyNanos());
    }
  }

  /** Once it has stopped: whether it has made just so many updates, and none in part. */
  public boolean hasApplied(long updates) {
    return !isUpdating && applied == updates;
  }

  public DeviceQueue queue() {
    return reducer.queue();
  }

  /** Frees the gradients, also of a step that failed. No other replica may be reading them. */
  public void clear() {
    passes.clear();
    reducer.clear();
  }

  /** Call only once no replica is running. */
  @Override
  public void close() {
    passes.close();
    reducer.clear();
  }
}
