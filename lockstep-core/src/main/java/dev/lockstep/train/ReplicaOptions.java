package dev.lockstep.train;

import dev.lockstep.BadInputException;
import dev.lockstep.comm.Communicator;
import dev.lockstep.comm.internal.EmbeddedRank;
import dev.lockstep.comm.internal.Group;
import dev.lockstep.comm.internal.GroupView;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Setting;
import dev.lockstep.model.Model;
import dev.lockstep.model.internal.files.WeightFiles;
import dev.lockstep.nn.Module;
import dev.lockstep.nn.PartialLoad;
import dev.lockstep.optim.Adam;
import dev.lockstep.optim.Optimizer;
import dev.lockstep.optim.ParameterGroup;
import dev.lockstep.strategy.Compression;
import dev.lockstep.strategy.Strategy;
import dev.lockstep.strategy.internal.reduce.PowerSgd;
import dev.lockstep.strategy.internal.weights.WeightAverage;
import dev.lockstep.tensor.Device;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The settings that a {@link Trainer} and bare {@link Replicas} have in common. Only the model is
 * required.
 *
 * @param <B> the builder's own type
 */
public abstract sealed class ReplicaOptions<B extends ReplicaOptions<B>>
    permits Trainer.Builder, Replicas.Builder {
  private @Nullable Supplier<? extends Module> model;
  private Optimizer optimizer = Adam.builder().build();
  private final List<ParameterGroup> groups = new ArrayList<>();
  private WeightAverage average = WeightAverage.NONE;
  private InitialWeights initialWeights = InitialWeights.FRESH;
  private long seed;
  private int batchSize = 256;
  private int replicas;
  private int threads;
  private int accumulation = 1;
  private double clipNorm = Double.POSITIVE_INFINITY;
  private int prefetch = ReplicaSettings.DATASET_DECIDES;
  private Duration stepTimeout = Duration.ofMinutes(10);

  private Strategy strategy = Strategy.COLLECTIVE;
  private Compression compression = Compression.NONE;
  private int powerSgdRank;
  private boolean shardsOptimizer;
  private long bucketBytes;
  private Device device = Device.AUTO;
  private int gpusPerProcess;
  private Precision precision = Precision.FP32;
  private boolean eager;
  private @Nullable Group group;
  private final Map<String, String> facts = new LinkedHashMap<>();

  ReplicaOptions() {}

  /** Called once per replica, and must build the same model anew each time. */
  public final B model(Supplier<? extends Module> model) {
    this.model = model;
    return self();
  }

  /** By default Adam at 0.001. */
  public final B optimizer(Optimizer optimizer) {
    this.optimizer = optimizer;
    return self();
  }

  /** Adds a group of parameters with a learning rate or a weight decay of their own. */
  public final B parameterGroup(ParameterGroup group) {
    groups.add(group);
    return self();
  }

  /**
   * Keeps a moving average of the weights, which is then what is validated and kept. The weights of
   * {@code k} steps ago count {@code decay^k}, so 0.999 spans about 1,000 steps. It takes two more
   * copies of the weights. By default 0, for none.
   */
  public final B averageWeights(double decay) {
    average = new WeightAverage(Require.belowOne("average_weights", decay));
    return self();
  }

  /** Starts from a safetensors file, whose names and shapes must be the model's. */
  public final B initialWeights(Path file) {
    initialWeights = InitialWeights.whole(module -> WeightFiles.load(file, module), List.of());
    return self();
  }

  /**
   * Starts from the part of a safetensors file that fits, and for the rest from the seed. The
   * {@link dev.lockstep.nn.LoadReport} goes to the log, and to {@link Listener#onNotice} on rank 0.
   */
  public final B initialWeights(Path file, PartialLoad part) {
    initialWeights = InitialWeights.partial(module -> WeightFiles.load(file, module, part));
    return self();
  }

  /**
   * Starts from a copy of another model's weights, taken when training starts. Named classes keep
   * their numbers, if it knows all that the data has.
   */
  public final B initialWeights(Model source) {
    initialWeights =
        InitialWeights.whole(module -> module.loadState(source.module().state()), source.classes());
    return self();
  }

  /**
   * As {@link #initialWeights(Path, PartialLoad)}, from another model. The training data numbers
   * the classes afresh.
   */
  public final B initialWeights(Model source, PartialLoad part) {
    initialWeights =
        InitialWeights.partial(module -> module.loadState(source.module().state(), part));
    return self();
  }

  /** Decides the first weights, the order of the rows and the dropout masks. By default 0. */
  public final B seed(long seed) {
    this.seed = seed;
    return self();
  }

  /** The rows of one step, over all workers and micro-batches. By default 256. */
  public final B batchSize(int batchSize) {
    this.batchSize = Require.positive("batch_size", batchSize);
    return self();
  }

  /** By default the most that each get 16 rows, and keep nine tenths of the cores busy. */
  public final B replicas(int replicas) {
    this.replicas = Require.positive("replicas", replicas);
    return self();
  }

  /** By default {@link Device#AUTO}. */
  public final B device(Device device) {
    this.device = device;
    return self();
  }

  /** Gives each process so many replicas, each on a GPU of its own. By default it takes one GPU. */
  public final B gpusPerProcess(int gpus) {
    this.gpusPerProcess = Require.positive("gpus_per_proc", gpus);
    return self();
  }

  /**
   * By default {@link Precision#FP32}. It applies to the losses that Lockstep calls for a batch.
   */
  public final B precision(Precision precision) {
    this.precision = precision;
    return self();
  }

  /** Runs the model's own {@code forward} under autograd, even where its step could be planned. */
  public final B eager(boolean eager) {
    this.eager = eager;
    return self();
  }

  /** The threads of each replica. By default the cores are divided among the replicas. */
  public final B threads(int threads) {
    this.threads = Require.positive("threads", threads);
    return self();
  }

  /**
   * Has each worker go through its slice in this many micro-batches: less memory, the same update.
   */
  public final B accumulation(int microBatches) {
    this.accumulation = Require.positive("accumulation", microBatches);
    return self();
  }

  /** Scales the gradient of all parameters together down to this norm, where it is longer. */
  public final B clipNorm(double clipNorm) {
    this.clipNorm = Require.positive("clip_norm", clipNorm);
    return self();
  }

  /** Overrides {@link dev.lockstep.data.Dataset#prefetch}. */
  public final B prefetch(int batches) {
    this.prefetch = (int) Require.atLeast("prefetch", batches, 0);
    return self();
  }

  /** How long the run may go without finishing a step or a batch. By default ten minutes. */
  public final B stepTimeout(Duration stepTimeout) {
    Require.that(
        stepTimeout.compareTo(Duration.ofMillis(10)) >= 0, "step_timeout must be at least 10 ms");
    this.stepTimeout = stepTimeout;
    return self();
  }

  /** The ranks to train with; it stays open. By default those of {@link Communicator#join()}. */
  public final B communicator(Communicator communicator) {
    this.group = GroupView.groupOf(communicator);
    return self();
  }

  /** By default {@link Strategy#COLLECTIVE}. */
  public final B strategy(Strategy strategy) {
    this.strategy = strategy;
    return self();
  }

  /** By default none. */
  public final B compression(Compression compression) {
    this.compression = compression;
    return self();
  }

  /**
   * The rank of {@link Compression#POWERSGD}'s factors: a higher one sends more, and leaves out
   * less. By default 16.
   */
  public final B powerSgdRank(int rank) {
    this.powerSgdRank = Require.positive("powersgd_rank", rank);
    return self();
  }

  /**
   * Has each process keep and update only its share of the optimizer's state and of the weights'
   * average: less memory, the same update. Sparse tables keep theirs whole. It is for CPUs, and
   * changes nothing in a single process. By default off.
   */
  public final B shardOptimizer(boolean sharded) {
    this.shardsOptimizer = sharded;
    return self();
  }

  /**
   * How many bytes of gradients are collected before they are sent. By default 4 MiB between hosts,
   * and all within one, where sending takes the very cores that backward needs.
   */
  public final B bucketBytes(long bytes) {
    this.bucketBytes = Require.atLeast("the size of a bucket", bytes, 1);
    return self();
  }

  /**
   * Adds something that Lockstep cannot see, such as a tokenizer's version, to what all ranks must
   * agree on, and what a resumed run must have in common with its checkpoint.
   */
  public final B mustMatch(String name, String value) {
    facts.put(name, value);
    return self();
  }

  final ReplicaSettings replicaSettings() {
    if (model == null) {
      throw new BadInputException("there is no model: call model(() -> ...) on the builder");
    }
    Require.that(
        powerSgdRank == 0 || compression == Compression.POWERSGD,
        "powersgd_rank is set, but the compression is " + Setting.spell(compression));
    return new ReplicaSettings(
        model,
        optimizer,
        List.copyOf(groups),
        average,
        initialWeights,
        seed,
        batchSize,
        replicas,
        threads,
        accumulation,
        clipNorm,
        prefetch,
        stepTimeout,
        strategy,
        compression,
        powerSgdRank == 0 ? PowerSgd.USUAL_RANK : powerSgdRank,
        shardsOptimizer,
        bucketBytes,
        new Hardware(device, gpusPerProcess, precision, eager),
        group != null ? group : EmbeddedRank.ofThread().map(EmbeddedRank::group).orElse(null),
        new LinkedHashMap<>(facts));
  }

  @SuppressWarnings("unchecked") // The two permitted subclasses each name themselves.
  private B self() {
    return (B) this;
  }
}
