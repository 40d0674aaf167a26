package dev.lockstep.train;

import static java.util.Objects.requireNonNull;

import dev.lockstep.cluster.Layout;
import dev.lockstep.comm.Communicator;
import dev.lockstep.comm.internal.Group;
import dev.lockstep.model.Model;
import dev.lockstep.nn.Module;
import dev.lockstep.nn.internal.Modes;
import dev.lockstep.nn.internal.Planner;
import dev.lockstep.strategy.internal.reduce.GpuReplicas;
import dev.lockstep.strategy.internal.reduce.RankMessages;
import dev.lockstep.strategy.internal.step.TrainStep;
import dev.lockstep.strategy.internal.threads.ReplicaThreads;
import dev.lockstep.strategy.internal.threads.Watchdog;
import dev.lockstep.strategy.internal.threads.Workers;
import dev.lockstep.strategy.internal.weights.ReplicaModels;
import dev.lockstep.tensor.internal.Gpus;
import dev.lockstep.tensor.internal.TensorArena;
import dev.lockstep.tensor.internal.loading.Libtorch;
import java.util.ArrayList;
import java.util.HashMap;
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

  final ReplicaWeights weights;
  private final ReplicaSettings settings;
  private final Timelines timelines;
  private final Group group;
  private final boolean ownsGroup;
  private volatile @Nullable ReplicaThreads running;
  private List<Replica> replicas = List.of();
  private @Nullable UserCheckpoints checkpoints;
  private final ClassNames classes;

  /** The first model, for predictions between runs and after the last. */
  private final AtomicReference<@Nullable Model> offered = new AtomicReference<>();

  private long steps;
  private boolean modelReleased;
  private boolean abandoned;
  private boolean closed;

  /** For training, or with {@code trained} for reading that module's weights. All ranks call it. */
  Replicas(ReplicaSettings settings, @Nullable Module trained, Group group, boolean ownsGroup) {
    this(new ReplicaWeights(settings, trained, group, false), settings, group, ownsGroup);
  }

  /** It takes over the weights. */
  Replicas(ReplicaWeights weights, ReplicaSettings settings, Group group, boolean ownsGroup) {
    this.settings = settings;
    this.group = group;
    this.ownsGroup = ownsGroup;
    classes = new ClassNames(settings.initialWeights().classes());
    this.weights = weights;
    LOG.info("{}, with {}, on {}", layout(), Libtorch.blas(), weights.hardware);
    timelines = new Timelines(group, layout().replicas());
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
    return weights.layout;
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
    weights.showAverage(false);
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
      // An average that the ranks share is lost with their group.
      boolean lost = weights.sharesAverage() && group.detector().failure().isPresent();
      if (!abandoned && !lost && weights.gpus().map(GpuReplicas::hasSoundWeights).orElse(true)) {
        weights.showAverage(true);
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
    weights.gpus().ifPresent(GpuReplicas::reconnect);
    ReplicaThreads threads = new ReplicaThreads(layout(), settings.stepTimeout(), group);
    running = threads;
    replicas = new ArrayList<>();
    // The steps' views are freed together, once no replica can be using them.
    TensorArena views = TensorArena.open();
    RankMessages messages = weights.newMessages();
    Modes first = new Modes(weights.module());
    for (Module model : weights.models) {
      new Modes(model).copyFrom(first);
      Workers workers =
          new Workers(group, threads.barrier(), weights.replicasByRank, replicas.size());
      Planner planner = settings.hardware().planner(model, weights.hardware.onGpus());
      TrainStep step = weights.newStep(workers, planner, messages, steps);
      replicas.add(new Replica(this, threads, workers, model, planner, step, steps));
    }
    try {
      threads.run(replicas, Replica::enter, body, Replica::leave);
      // NCCL is aborted before the replicas are told, and they may have ended in between.
      group.detector().throwIfFailed();
    } catch (RuntimeException e) {
      weights.gpus().ifPresent(gpus -> gpus.abort(threads.isAnyAlive()));
      throw e;
    } finally {
      steps = replicas.get(0).stepsApplied();
      abandoned = threads.isAnyAlive() || !weights.summing.drain();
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
    weights.gpus().ifPresent(GpuReplicas::requireSoundWeights);
    Map<String, Object> notes = new HashMap<>(Map.of("seed", settings.seed(), "steps", steps));
    if (!classes.names().isEmpty()) {
      notes.put("classes", classes.names());
    }
    return requireNonNull(
        offered.updateAndGet(
            earlier ->
                earlier == null
                    ? Model.of(weights.module(), weights::makeModel, notes, group.rank())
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
      weights.close();
      if (!modelReleased && !weights.areKept()) {
        // A model lets the predictions that are under way finish.
        Optional.ofNullable(offered.get()).ifPresentOrElse(Model::close, weights.module()::close);
      }
    }
  }

  /** Hands the model over, on the host: it now outlives these replicas. */
  Model release() {
    if (weights.gpus().isPresent()) {
      ReplicaModels.copyTo(weights.module(), Gpus.HOST);
    }
    modelReleased = true;
    return model();
  }

  /** Between runs: whether the weights are just those after so many steps. */
  boolean standAt(long step) {
    return !abandoned && steps == step && replicas.stream().allMatch(each -> each.hasApplied(step));
  }

  /** See {@link ReplicaWeights#confirmNoFailure}. */
  void confirmNoFailure() {
    weights.confirmNoFailure();
    Optional.ofNullable(running).ifPresent(ReplicaThreads::beat);
  }

  ReplicaSettings settings() {
    return settings;
  }

  Group ranks() {
    return group;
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

  ClassNames classes() {
    return classes;
  }

  Timelines timelines() {
    return timelines;
  }

  /** Those taken before the run under way, or in all if there is none. */
  long steps() {
    return steps;
  }

  void resumeAt(long step) {
    steps = step;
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
        replicas.weights.showAverage(true);
      } else {
        replicas.weights.loadNotice().ifPresent(notice -> notice.log(LOG));
      }
      return replicas;
    }
  }
}
