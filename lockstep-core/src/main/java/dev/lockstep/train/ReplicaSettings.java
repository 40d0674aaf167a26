package dev.lockstep.train;

import dev.lockstep.BadInputException;
import dev.lockstep.cluster.Layout;
import dev.lockstep.cluster.internal.ClusterEnvironments;
import dev.lockstep.cluster.internal.Layouts;
import dev.lockstep.cluster.internal.Variables;
import dev.lockstep.comm.internal.Group;
import dev.lockstep.data.Batch;
import dev.lockstep.data.Dataset;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Seeds;
import dev.lockstep.internal.Setting;
import dev.lockstep.internal.Share;
import dev.lockstep.internal.Versions;
import dev.lockstep.nn.Loss;
import dev.lockstep.nn.Module;
import dev.lockstep.nn.internal.Planner;
import dev.lockstep.nn.internal.RemoteTable;
import dev.lockstep.optim.Optimizer;
import dev.lockstep.optim.ParameterGroup;
import dev.lockstep.strategy.Compression;
import dev.lockstep.strategy.Strategy;
import dev.lockstep.strategy.internal.step.MicroBatch;
import dev.lockstep.strategy.internal.weights.WeightAverage;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.internal.ThreadRandom;
import dev.lockstep.tensor.internal.loading.Libtorch;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeSet;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/**
 * What {@link Replicas} are made from.
 *
 * @param replicas 0 to choose
 * @param threads 0 to choose
 * @param clipNorm infinite for no clipping
 * @param bucketBytes 0 to choose
 * @param group the user's, or null to join the ranks of the environment
 */
record ReplicaSettings(
    Supplier<? extends Module> model,
    Optimizer optimizer,
    List<ParameterGroup> groups,
    WeightAverage average,
    InitialWeights initialWeights,
    long seed,
    int batchSize,
    int replicas,
    int threads,
    int accumulation,
    double clipNorm,
    int prefetch,
    Duration stepTimeout,
    Strategy strategy,
    Compression compression,
    int powerSgdRank,
    boolean shardsOptimizer,
    long bucketBytes,
    Hardware hardware,
    @Nullable Group group,
    Map<String, String> facts) {

  /** The value of {@code prefetch} that leaves it to each dataset. */
  static final int DATASET_DECIDES = -1;

  /** The caller closes the result, unless it is the user's. */
  Group join() {
    Variables variables = Variables.ofProcess();
    int ranks =
        group != null ? group.size() : ClusterEnvironments.detect(variables, Path.of("")).size();
    requireSuits(ranks);
    if (group != null) {
      return group;
    }
    ClusterEnvironments.advice(variables).ifPresent(LoggerFactory.getLogger(Trainer.class)::warn);
    return Group.join(variables, Path.of(""));
  }

  void requireSuits(int ranks) {
    Require.that(
        strategy != Strategy.MIRRORED || ranks == 1,
        "the mirrored strategy is for one process, and there are " + ranks + "; use collective");
  }

  /** What a resumed run must have in common with its checkpoint, beside the model. */
  Map<String, String> lastingFacts() {
    Map<String, String> all = new LinkedHashMap<>(facts);
    all.put("batch_size", Integer.toString(batchSize));
    all.put("seed", Long.toString(seed));
    all.put("the optimizer's state", new TreeSet<>(optimizer.initialState().keySet()).toString());
    if (average.isKept()) {
      all.put("average_weights", Double.toString(average.decay()));
    }
    return all;
  }

  /** What the ranks must have in common besides. */
  Map<String, String> passingFacts() {
    Map<String, String> all = new LinkedHashMap<>();
    all.put(
        "the optimizer",
        optimizer.getClass().getPackage().equals(Optimizer.class.getPackage())
            ? optimizer.toString()
            : "custom, at the rate " + optimizer.learningRate());
    all.put("the parameter groups", groups.toString());
    all.put("the precision", Setting.spell(hardware.precision()));
    all.put("clip_norm", Double.toString(clipNorm));
    all.put("the strategy", Setting.spell(strategy));
    all.put("the compression", Setting.spell(compression));
    all.put("powersgd_rank", Integer.toString(powerSgdRank));
    all.put("shard_optimizer", Boolean.toString(shardsOptimizer));
    all.put("the size of a bucket", bucketBytes == 0 ? "not set" : Long.toString(bucketBytes));
    all.put("Lockstep's version", Versions.all().getOrDefault("lockstep", ""));
    return all;
  }

  boolean usesPowerSgd() {
    return compression == Compression.POWERSGD;
  }

  /** Refuses what only ranks on CPUs can do. One worker has nobody to shard with. */
  void requireSuitsGpus(int workers) {
    String advice = ", and this job would train on GPUs. Turn it off, or set the device to cpu.";
    Require.that(!usesPowerSgd(), "the compression powersgd is for CPUs" + advice);
    Require.that(!shardsOptimizer || workers == 1, "shard_optimizer is for CPUs" + advice);
  }

  long bucketBytes(Group ranks) {
    if (usesPowerSgd()) {
      return Long.MAX_VALUE;
    }
    return bucketBytes > 0
        ? bucketBytes
        : ranks.localSize() == ranks.size() ? Long.MAX_VALUE : 4 << 20;
  }

  /** For a chief, whose model only gathers what others train. */
  ReplicaSettings withRemoteTables(Layout layout, Group alone) {
    return new ReplicaSettings(
        () -> RemoteTable.detachAll(model.get()),
        optimizer,
        groups,
        average,
        initialWeights,
        seed,
        batchSize,
        layout.replicas(),
        layout.threads(),
        accumulation,
        clipNorm,
        prefetch,
        stepTimeout,
        strategy,
        compression,
        powerSgdRank,
        shardsOptimizer,
        bucketBytes,
        Hardware.CPU,
        alone,
        facts);
  }

  /** One worker's rows of a step, read with random numbers of their own. */
  Batch read(Dataset data, long[] rows, long epoch, long step, int worker) {
    if (rows.length == 0) {
      return Batch.empty();
    }
    Batch batch =
        ThreadRandom.withSeed(
            Seeds.derive(seed, Seeds.Use.READ, epoch, step, worker),
            () -> data.read(rows, Seeds.ofRows(seed, epoch)));
    for (Tensor tensor : batch.tensors()) {
      if (tensor.dim() == 0
          || tensor.size(0)
              != (data.dropsRows() ? Math.min(rows.length, batch.rows()) : rows.length)) {
        throw new BadInputException(
            "the dataset was asked for " + rows.length + " rows, and gave " + batch);
      }
    }
    return batch;
  }

  /**
   * Each seeds this thread, and gives its part of a worker's slice. There are none for a slice with
   * no rows.
   */
  List<Supplier<MicroBatch>> microBatches(
      Batch batch,
      Function<Batch, Loss> loss,
      Planner.@Nullable Terms terms,
      long step,
      int worker) {
    int rows = batch.rows();
    int count = Math.min(rows, accumulation);
    List<Supplier<MicroBatch>> microBatches = new ArrayList<>(count);
    for (int i = 0; i < count; i++) {
      int part = i;
      microBatches.add(
          () -> {
            seedStep(step, worker, part + 1);
            Share share = Share.of(rows, part, count);
            Batch own =
                count == 1
                    ? batch
                    : batch.map(whole -> whole.narrow(0, share.start(), share.length()));
            return new MicroBatch(own, () -> hardware.forward(() -> loss.apply(own)), terms);
          });
    }
    return microBatches;
  }

  /** Seeds this thread. Micro-batches count from 1, and 0 is for a step that is given its loss. */
  void seedStep(long step, int worker, int microBatch) {
    ThreadRandom.seed(Seeds.derive(seed, Seeds.Use.STEP, step, worker, microBatch));
    ThreadRandom.share(Seeds.derive(seed, Seeds.Use.STEP, step));
  }

  Layout layout(int cores, int ranks) {
    return Layouts.choose(
        cores, batchSize / ranks, replicas, threads, Libtorch::threadsBlasPerCaller);
  }
}
