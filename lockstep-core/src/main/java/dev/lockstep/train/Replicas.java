package dev.lockstep.train;

import static java.util.Objects.requireNonNull;

import dev.lockstep.cluster.Layout;
import dev.lockstep.comm.Communicator;
import dev.lockstep.comm.internal.Group;
import dev.lockstep.comm.internal.Nccl;
import dev.lockstep.comm.internal.membership.FailureDetector;
import dev.lockstep.internal.Notice;
import dev.lockstep.internal.Packet;
import dev.lockstep.internal.Require;
import dev.lockstep.model.Model;
import dev.lockstep.nn.Module;
import dev.lockstep.nn.internal.Modes;
import dev.lockstep.nn.internal.SharedModules;
import dev.lockstep.strategy.Strategy;
import dev.lockstep.strategy.internal.reduce.CollectiveReducer;
import dev.lockstep.strategy.internal.reduce.GpuReplicas;
import dev.lockstep.strategy.internal.reduce.LocalReducer;
import dev.lockstep.strategy.internal.reduce.RankMessages;
import dev.lockstep.strategy.internal.reduce.Reducer;
import dev.lockstep.strategy.internal.step.TrainStep;
import dev.lockstep.strategy.internal.threads.ReplicaThreads;
import dev.lockstep.strategy.internal.threads.Watchdog;
import dev.lockstep.strategy.internal.threads.Workers;
import dev.lockstep.strategy.internal.weights.LossScale;
import dev.lockstep.strategy.internal.weights.ReplicaModels;
import dev.lockstep.strategy.internal.weights.SharedWeights;
import dev.lockstep.strategy.internal.weights.UpdateRule;
import dev.lockstep.tensor.Scope;
import dev.lockstep.tensor.internal.Gpus;
import dev.lockstep.tensor.internal.TensorArena;
import dev.lockstep.tensor.internal.loading.Libtorch;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Threads that train one shared copy of a model, in step with those of any other ranks. {@link
 * Trainer} runs on them, and so can a loop of your own:
 *
 * <pre>{@code
 * try (Replicas replicas = Replicas.builder().model(Net::new).batchSize(128).build()) {
 *   replicas.run(replica -> {
 *     for (Batch batch : replica.batches(data, 0)) {
 *       replica.step(batch, rows -> loss.apply(
 *           replica.model().forward(rows.inputs().only()), rows.labels().only()));
 *     }
 *   });
 *   replicas.model().save(Path.of("run"));
 * }
 * }</pre>
 */
public final class Replicas implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(Replicas.class);

  private final ReplicaSettings settings;
  private final Hardware.Taken hardware;
  private final Layout layout;
  private final List<Module> models = new ArrayList<>();
  private final Timelines timelines;
  private final @Nullable SharedWeights shared;

  /** Null unless it trains on GPUs. */
  private final @Nullable GpuReplicas gpus;

  private final Group group;
  private final boolean ownsGroup;

  /** The same ranks, in the arrangement that gradients take. */
  private final Group summing;

  private final List<Integer> replicasByRank;
  private final Map<String, String> lastingFacts;
  private volatile @Nullable ReplicaThreads running;
  private List<Replica> replicas = List.of();
  private @Nullable UserCheckpoints checkpoints;
  private final ClassNames classes;

  /** The first model, for predictions between runs and after the last. */
  private final AtomicReference<@Nullable Model> offered = new AtomicReference<>();

  /** What was left out of the initial weights. Only rank 0 loads them. */
  private @Nullable Notice loadNotice;

  private long steps;
  private boolean modelReleased;
  private boolean abandoned;
  private boolean closed;

  /** For training, or with {@code trained} for reading that module's weights. All ranks call it. */
  Replicas(ReplicaSettings settings, @Nullable Module trained, Group group, boolean ownsGroup) {
    this.settings = settings;
    this.group = group;
    this.ownsGroup = ownsGroup;
    classes = new ClassNames(settings.initialWeights().classes());
    hardware = settings.hardware().take(group, settings.replicas(), trained == null);
    int cores = group.session().cores();
    layout =
        hardware.onGpus()
            ? new Layout(hardware.chosen().cards().size(), Math.max(1, settings.threads()), cores)
            : settings.layout(cores, group.size());
    LOG.info("{}, with {}, on {}", layout, Libtorch.blas(), hardware);
    timelines = new Timelines(group, layout.replicas());
    replicasByRank =
        group.gather("the start of training", new Packet().put(layout.replicas()).bytes()).stream()
            .map(bytes -> (int) new Packet.Reader(bytes).whole())
            .toList();
    Module source = trained != null ? trained : makeModel();
    lastingFacts = settings.lastingFacts();
    lastingFacts.putAll(ReplicaModels.facts(source));
    SharedWeights weights = null;
    try {
      if (trained == null) {
        models.add(source);
        weights = prepare(source);
      }
      while (models.size() < layout.replicas()) {
        Module twin = makeModel();
        SharedModules.share(source, twin);
        Require.that(
            !models.contains(twin), "the model supplier must build a new module each time");
        if (hardware.onGpus()) {
          ReplicaModels.copyTo(twin, hardware.chosen().place(models.size()));
        }
        models.add(twin);
      }
      summing =
          weights != null && settings.strategy() == Strategy.HIERARCHICAL ? group.byHost() : group;
      gpus =
          weights == null || !hardware.onGpus()
              ? null
              : new GpuReplicas(
                  models,
                  weights,
                  hardware.precision() == Precision.FP16,
                  summing,
                  this::connectGpus);
    } catch (RuntimeException e) {
      if (weights != null) {
        weights.close();
      }
      throw Gpus.isOutOfMemory(e) ? MemoryAdvice.forModel(e) : e;
    }
    shared = weights;
  }

  public static Builder builder() {
    return new Builder();
  }

  /** The job's ranks, for use between runs. During one, {@link Replica} has the collectives. */
  public Communicator communicator() {
    return () -> group;
  }

  /** That of this process. */
  public Layout layout() {
    return layout;
  }

  /**
   * Runs {@code body} on every replica at once. All must make the same steps and collectives in the
   * same order. If one throws, all stop, and that exception is the cause of the one thrown here. A
   * later call goes on from the same weights and optimizer state.
   *
   * @throws dev.lockstep.StoppedException once it has saved a checkpoint, if it was suspended
   */
  public synchronized void run(Consumer<Replica> body) {
    requireUsable();
    showAverage(false);
    Consumer<Replica> settled =
        replica -> {
          replica.queue().follow();
          body.accept(replica);
          replica.settle();
        };
    try {
      if (checkpoints == null) {
        runOnAll(settled);
      } else {
        checkpoints.run(settled);
      }
    } finally {
      if (!abandoned && (gpus == null || gpus.hasSoundWeights())) {
        showAverage(true);
      }
    }
  }

  private void requireUsable() {
    if (closed || abandoned) {
      throw new IllegalStateException(
          closed ? "these replicas are closed" : "a replica of the last run is still stuck");
    }
  }

  synchronized void runOnAll(Consumer<Replica> body) {
    requireUsable();
    if (gpus != null) {
      gpus.reconnect();
    }
    ReplicaThreads threads = new ReplicaThreads(layout, settings.stepTimeout(), group);
    running = threads;
    replicas = new ArrayList<>();
    // The steps' views are freed together, once no replica can be using them.
    TensorArena views = TensorArena.open();
    RankMessages messages =
        shared == null || gpus != null || group.size() == 1
            ? null
            : new RankMessages(
                summing,
                shared,
                models.get(0),
                models.size(),
                settings.compression(),
                settings.bucketBytes(group));
    Modes first = new Modes(models.get(0));
    for (Module model : models) {
      new Modes(model).copyFrom(first);
      Workers workers = new Workers(group, threads.barrier(), replicasByRank, replicas.size());
      replicas.add(
          new Replica(
              this,
              threads,
              workers,
              model,
              shared == null ? null : newStep(model, workers, messages),
              steps));
    }
    try {
      threads.run(replicas, Replica::enter, body, Replica::leave);
      // NCCL is aborted before the replicas are told, and they may have ended in between.
      group.detector().throwIfFailed();
    } catch (RuntimeException e) {
      if (gpus != null) {
        gpus.abort(threads.isAnyAlive());
      }
      throw e;
    } finally {
      steps = replicas.get(0).stepsApplied();
      abandoned = threads.isAnyAlive() || !summing.drain();
      if (abandoned) {
        views.abandon();
      } else {
        replicas.forEach(Replica::free);
        views.close();
      }
    }
  }

  /**
   * The model as it is now, or the average of its weights if one is kept, for use between runs. It
   * is freed with these replicas. There is none after a failure that may have left part of a step's
   * sum on the GPUs.
   */
  public Model model() {
    if (gpus != null) {
      gpus.requireSoundWeights();
    }
    Map<String, Object> notes = new HashMap<>(Map.of("seed", settings.seed(), "steps", steps));
    if (!classes.names().isEmpty()) {
      notes.put("classes", classes.names());
    }
    return requireNonNull(
        offered.updateAndGet(
            earlier ->
                earlier == null
                    ? Model.of(models.get(0), this::makeModel, notes, group.rank())
                    : earlier.withNotes(notes)));
  }

  @Override
  public synchronized void close() {
    free();
    if (ownsGroup) {
      group.close();
    }
  }

  private void free() {
    closed = true;
    if (checkpoints != null) {
      checkpoints.close();
    }
    if (!abandoned) {
      if (gpus != null) {
        gpus.close();
      }
      if (shared != null) {
        shared.close();
      }
      models.stream().skip(1).forEach(Module::close);
      if (!modelReleased) {
        // A model lets the predictions that are under way finish.
        Optional.ofNullable(offered.get()).ifPresentOrElse(Model::close, models.get(0)::close);
      }
    }
  }

  /** Hands the model over, on the host: it now outlives these replicas. */
  Model release() {
    if (gpus != null) {
      ReplicaModels.copyTo(models.get(0), Gpus.HOST);
    }
    modelReleased = true;
    return model();
  }

  /**
   * Rank 0 calls it after copying weights that are to last, and it throws if the run has failed. An
   * aborted NCCL kernel reports nothing: it leaves part of a sum, here or on its peers, and what
   * was queued behind it applies that.
   */
  void confirmNoFailure() {
    FailureDetector detector = group.detector();
    if (gpus != null && gpus.usesNccl()) {
      detector.confirmNoFailure();
      gpus.requireWholeSums();
    }
    detector.throwIfFailed();
    Optional.ofNullable(running).ifPresent(ReplicaThreads::beat);
  }

  Optional<Notice> loadNotice() {
    return Optional.ofNullable(loadNotice);
  }

  ReplicaSettings settings() {
    return settings;
  }

  Group ranks() {
    return group;
  }

  /** The first replica's. */
  Module module() {
    return models.get(0);
  }

  /** Replica 0 of the run under way. */
  Replica first() {
    return replicas.get(0);
  }

  /** That of the run under way. */
  Watchdog watchdog() {
    return requireNonNull(running).watchdog();
  }

  /** Null unless a user's own loop has some. */
  @Nullable UserCheckpoints checkpoints() {
    return checkpoints;
  }

  /** See {@link WeightStore#showAverage}. Replicas on GPUs must then follow the first. */
  void showAverage(boolean shown) {
    if (settings.average().isKept()) {
      settleUpdateCounts();
      shared().store.showAverage(shown);
    }
  }

  ClassNames classes() {
    return classes;
  }

  Timelines timelines() {
    return timelines;
  }

  Hardware.Taken hardware() {
    return hardware;
  }

  Optional<LossScale> lossScale() {
    return Optional.ofNullable(gpus).flatMap(GpuReplicas::lossScale);
  }

  /** How often each parameter has been updated. */
  Map<String, Long> updateCounts() {
    settleUpdateCounts();
    return shared().updateCounts();
  }

  SharedWeights shared() {
    return requireNonNull(shared);
  }

  /** What a resumed run must have in common with its checkpoint, as far as these replicas know. */
  Map<String, String> lastingFacts() {
    return lastingFacts;
  }

  /** Those taken before the run under way, or in all if there is none. */
  long steps() {
    return steps;
  }

  void resumeAt(long step) {
    steps = step;
  }

  /**
   * On the caller's thread: another would wait for a class that the caller is still initialising.
   */
  private Module makeModel() {
    return ReplicaModels.make(settings.model(), settings.seed());
  }

  /** Makes sure that all ranks have the same model, and gives them rank 0's first weights. */
  private SharedWeights prepare(Module model) {
    Map<String, String> facts = new LinkedHashMap<>(lastingFacts);
    facts.putAll(settings.passingFacts());
    facts.put(
        "the order of the parameters",
        Integer.toHexString(List.copyOf(model.parameters().keySet()).hashCode()));
    group.agree(facts);
    Require.that(
        settings.accumulation() == 1 || !ReplicaModels.isSynchronised(model),
        "a synchronised batch norm needs all rows of a batch at once, so accumulation must be 1");
    try (Scope scope = Scope.open()) {
      if (group.rank() == 0) {
        loadNotice = settings.initialWeights().applyTo(model).orElse(null);
      }
      if (group.size() > 1) {
        group.overwrite(model.state().asMap().values(), 0);
      }
    }
    if (hardware.onGpus()) {
      ReplicaModels.copyTo(model, hardware.chosen().place(0));
    }
    return new SharedWeights(
        model, UpdateRule.of(model, settings.optimizer(), settings.groups(), settings.average()));
  }

  private TrainStep newStep(Module model, Workers workers, @Nullable RankMessages messages) {
    SharedWeights weights = gpus != null ? gpus.weights(workers.replica()) : shared();
    Reducer reducer =
        gpus != null
            ? gpus.reducer(workers, settings.compression(), steps)
            : messages != null
                ? new CollectiveReducer(weights, workers, messages)
                : new LocalReducer(weights, workers);
    return new TrainStep(weights, model, reducer, workers, settings.clipNorm());
  }

  private void settleUpdateCounts() {
    if (gpus != null) {
      gpus.settleUpdateCounts();
    }
  }

  /** Empty where sums need no NCCL, or cannot use it. */
  private Optional<Nccl> connectGpus() {
    int workers = Workers.before(group.size(), replicasByRank);
    int first = Workers.before(group.rank(), replicasByRank);
    return workers > 1 && hardware.ncclFits()
        ? Optional.of(new Nccl(group, first, layout.replicas(), workers))
        : Optional.empty();
  }

  /** Collects the settings of {@link Replicas}. */
  public static final class Builder extends ReplicaOptions<Builder> {
    private @Nullable Checkpoints checkpoints;

    private Builder() {}

    /**
     * By default there are none. With some, the loop is saved whenever it asks {@link
     * Replica#batches} for more and a checkpoint is due, and at the end of each {@link
     * Replicas#run}. A loop that reads its own data is saved after its steps.
     */
    public Builder checkpoints(Checkpoints checkpoints) {
      this.checkpoints = checkpoints;
      return this;
    }

    /** Meets the other ranks, if there are any, and builds the models and the optimizer's state. */
    public Replicas build() {
      ReplicaSettings settings = replicaSettings();
      Group group = settings.join();
      boolean owned = settings.group() == null;
      try {
        return group.guard(() -> start(new Replicas(settings, null, group, owned)));
      } catch (RuntimeException e) {
        if (owned) {
          group.close();
        }
        throw e;
      }
    }

    private Replicas start(Replicas replicas) {
      if (checkpoints != null) {
        try {
          replicas.checkpoints =
              new UserCheckpoints(replicas, checkpoints.settings, notice -> notice.log(LOG));
        } catch (RuntimeException e) {
          replicas.free();
          throw e;
        }
      }
      if (replicas.steps > 0) {
        replicas.showAverage(true);
      } else {
        replicas.loadNotice().ifPresent(notice -> notice.log(LOG));
      }
      return replicas;
    }
  }
}
