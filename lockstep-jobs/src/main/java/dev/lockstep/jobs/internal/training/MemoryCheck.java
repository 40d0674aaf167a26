package dev.lockstep.jobs.internal.training;

import com.fasterxml.jackson.databind.JsonNode;
import dev.lockstep.comm.internal.Group;
import dev.lockstep.internal.Memory;
import dev.lockstep.internal.Setting;
import dev.lockstep.jobs.internal.settings.ClusterSection;
import dev.lockstep.jobs.internal.settings.Job;
import dev.lockstep.model.internal.columns.Features;
import dev.lockstep.model.internal.networks.ModelSize;
import dev.lockstep.model.internal.networks.SizeSettings;
import dev.lockstep.optim.Optimizer;
import dev.lockstep.strategy.internal.weights.WeightAverage;
import dev.lockstep.tensor.Device;
import dev.lockstep.tensor.internal.loading.Libtorch;

/** Refuses a job whose model cannot fit this machine, and names the settings to lower. */
public final class MemoryCheck {
  private final Job job;
  private final Features features;
  private final ModelSize size;

  public MemoryCheck(FittedJob fitted) {
    job = fitted.job();
    features = fitted.spec().features();
    size = fitted.spec().size(job::freeze);
  }

  /**
   * What the optimizer, the job's average and PowerSGD keep in each of so many ranks.
   *
   * @param ranks 0 if that is not known yet, and so may be many
   */
  public static ModelSize.States states(Job job, Optimizer optimizer, int ranks) {
    boolean sharded = ClusterSection.shardsOptimizer(job.resolved());
    return statesWithShare(job, optimizer, !sharded ? 1 : ranks == 0 ? 0 : 1.0 / ranks);
  }

  private static ModelSize.States statesWithShare(Job job, Optimizer optimizer, double share) {
    double decay = job.resolved().at("/train/average_weights").asDouble();
    int whole = optimizer.initialState().size() + new WeightAverage(decay).copies();
    boolean hasResidual = ClusterSection.usesPowerSgd(job.resolved());
    return new ModelSize.States(whole * share + (hasResidual ? 1 : 0), whole);
  }

  /** Parameter servers hold the tables, and every worker the rest. */
  void requireDenseWeights() {
    Memory.require(Float.BYTES * size.dense(), () -> settings().largest() + ", so the model");
  }

  public void requireWeights() {
    Memory.require(Float.BYTES * size.weights(), () -> settings().largest() + ", so the model");
  }

  /** For all of this host's ranks, on so many rows in all. */
  void requireTraining(Group ranks, long rows) {
    requireTraining(ranks, rows, ranks.localSize());
  }

  /** For so many of the ranks, which are known to share this process's memory limit. */
  public void requireTraining(Group ranks, long rows, int processes) {
    // A GPU holds all but a first copy of the weights, and says itself when it is full.
    if (Libtorch.hasGpuNatives()
        && !job.resolved().at("/cluster/device").asText().equals(Setting.spell(Device.CPU))) {
      requireWeights();
      return;
    }
    JsonNode train = job.resolved().path("train");
    long batch = Math.min(rows, train.path("batch_size").asLong());
    double rowsAtOnce = (double) batch / ranks.size() / train.path("accumulation").asLong(1);
    Optimizer optimizer = job.training().optimizer();
    double sharded =
        processes
            * size.bytesToTrain(statesWithShare(job, optimizer, 1.0 / ranks.size()), rowsAtOnce);
    Memory.require(
        processes * size.bytesToTrain(states(job, optimizer, ranks.size()), rowsAtOnce),
        () ->
            settings().largest()
                + ", so training"
                + (batch > 1 ? " with a train.batch_size of " + train.path("batch_size") : "")
                + (processes > 1 ? " in " + processes + " processes" : ""),
        Memory.fits(sharded)
            ? ". With cluster.shard_optimizer: true, that would be "
                + Memory.gigabytes(sharded)
                + "."
            : "");
  }

  private SizeSettings settings() {
    return new SizeSettings().add("model", job.architectureJson()).add("data.columns", features);
  }
}
