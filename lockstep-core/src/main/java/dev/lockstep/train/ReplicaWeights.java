package dev.lockstep.train;

import static java.util.Objects.requireNonNull;

import dev.lockstep.cluster.Layout;
import dev.lockstep.comm.internal.Group;
import dev.lockstep.comm.internal.Nccl;
import dev.lockstep.comm.internal.membership.FailureDetector;
import dev.lockstep.internal.Notice;
import dev.lockstep.internal.Packet;
import dev.lockstep.internal.Require;
import dev.lockstep.nn.Module;
import dev.lockstep.nn.internal.Planner;
import dev.lockstep.nn.internal.SharedModules;
import dev.lockstep.strategy.Strategy;
import dev.lockstep.strategy.internal.reduce.CollectiveReducer;
import dev.lockstep.strategy.internal.reduce.GpuReplicas;
import dev.lockstep.strategy.internal.reduce.LocalReducer;
import dev.lockstep.strategy.internal.reduce.PowerSgd;
import dev.lockstep.strategy.internal.reduce.RankMessages;
import dev.lockstep.strategy.internal.reduce.Reducer;
import dev.lockstep.strategy.internal.step.TrainStep;
import dev.lockstep.strategy.internal.threads.Workers;
import dev.lockstep.strategy.internal.weights.LossScale;
import dev.lockstep.strategy.internal.weights.ReplicaModels;
import dev.lockstep.strategy.internal.weights.ShardedState;
import dev.lockstep.strategy.internal.weights.SharedWeights;
import dev.lockstep.strategy.internal.weights.StateShares;
import dev.lockstep.strategy.internal.weights.UpdateRule;
import dev.lockstep.strategy.internal.weights.WeightStore;
import dev.lockstep.tensor.Scope;
import dev.lockstep.tensor.internal.Gpus;
import dev.lockstep.tensor.internal.loading.Libtorch;
import dev.lockstep.train.internal.Scaling;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * What a rank's replicas keep from run to run: their modules, on the CPU or each on its GPU, with
 * the weights and the optimizer's state. It chooses the reducer that suits them.
 */
final class ReplicaWeights implements AutoCloseable {
  final Hardware.Taken hardware;
  final Layout layout;
  final List<Module> models = new ArrayList<>();
  final List<Integer> replicasByRank;

  /** The ranks, in the arrangement that gradients take. */
  final Group summing;

  /** What a resumed run must have in common with its checkpoint, as far as the replicas know. */
  final Map<String, String> lastingFacts;

  private final ReplicaSettings settings;
  private final Group group;
  private final Map<String, String> modelFacts;
  private final @Nullable SharedWeights shared;
  private final @Nullable GpuReplicas gpus;
  private final @Nullable PowerSgd powerSgd;
  private @Nullable Notice loadNotice;

  /** Whether the group's recovery owns the first module and the store. */
  private boolean areKept;

  /**
   * For training, or with {@code trained} for reading that module's weights. All ranks call it.
   *
   * @param inherits whether a {@link Handover} is to give the weights their values
   */
  ReplicaWeights(
      ReplicaSettings settings, @Nullable Module trained, Group group, boolean inherits) {
    this.settings = settings;
    this.group = group;
    hardware = settings.hardware().take(group, settings.replicas(), trained == null);
    int cores = group.session().cores();
    layout =
        hardware.onGpus()
            ? new Layout(hardware.chosen().cards().size(), Math.max(1, settings.threads()), cores)
            : settings.layout(cores, group.size());
    replicasByRank =
        group.gather("the start of training", new Packet().put(layout.replicas()).bytes()).stream()
            .map(bytes -> (int) new Packet.Reader(bytes).whole())
            .toList();
    if (trained == null && hardware.onGpus()) {
      settings.requireSuitsGpus(Workers.before(group.size(), replicasByRank));
    }
    KeptWeights kept = inherits ? group.recovery().find(KeptWeights.class).orElse(null) : null;
    areKept = kept != null;
    Module source = trained != null ? trained : kept != null ? kept.model() : makeModel();
    modelFacts = kept != null ? kept.facts() : ReplicaModels.facts(source);
    lastingFacts = settings.lastingFacts();
    lastingFacts.putAll(modelFacts);
    SharedWeights weights = null;
    try {
      if (trained == null) {
        models.add(source);
        requireAlike(source);
        summing = settings.strategy() == Strategy.HIERARCHICAL ? group.byHost() : group;
        weights = kept != null ? kept.shared() : prepare(source, inherits);
      } else {
        summing = group;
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
      gpus =
          weights == null || !hardware.onGpus()
              ? null
              : new GpuReplicas(
                  models,
                  weights,
                  hardware.precision() == Precision.FP16,
                  summing,
                  this::connectGpus);
      powerSgd =
          weights == null || !settings.usesPowerSgd()
              ? null
              : new PowerSgd(summing, weights, settings.powerSgdRank(), settings.seed());
    } catch (RuntimeException e) {
      if (weights != null && !areKept) {
        weights.close();
      }
      throw Gpus.isOutOfMemory(e) ? MemoryAdvice.forModel(e) : e;
    }
    shared = weights;
    if (trained == null) {
      // The modules' first tensors are freed, and the replicas' threads would seldom reuse them.
      Libtorch.releaseFreedMemory();
    }
  }

  /** The first replica's. */
  Module module() {
    return models.get(0);
  }

  /** Empty unless it trains on GPUs. */
  Optional<GpuReplicas> gpus() {
    return Optional.ofNullable(gpus);
  }

  /** What was left out of the initial weights. Only rank 0 loads them. */
  Optional<Notice> loadNotice() {
    return Optional.ofNullable(loadNotice);
  }

  Optional<PowerSgd> powerSgd() {
    return Optional.ofNullable(powerSgd);
  }

  /** Empty unless this rank has only a share of the optimizer's state. */
  Optional<ShardedState> shardedState() {
    return Optional.ofNullable(shared)
        .map(weights -> weights.store.shares)
        .map(shares -> new ShardedState(shared(), shares));
  }

  /** Whether {@link #showAverage} needs all ranks. */
  boolean sharesAverage() {
    return settings.average().isKept() && shardedState().isPresent();
  }

  Scaling scaling() {
    double sentShare = PowerSgd.sentShare(shared().slots, settings.powerSgdRank());
    return new Scaling(
        settings.compression(), settings.shardsOptimizer(), shared().store.stateBytes(), sentShare);
  }

  /**
   * For all steps of one run, in the current scope. Null unless CPUs add up with other ranks, or
   * compress as if they did.
   */
  @Nullable RankMessages newMessages() {
    if (shared == null || gpus != null || (group.size() == 1 && powerSgd == null)) {
      return null;
    }
    long bucket = settings.bucketBytes(group);
    return new RankMessages(
        summing, shared, module(), models.size(), settings.compression(), powerSgd, bucket);
  }

  /** One replica's for one run, in the current scope. Null if the weights are only read. */
  @Nullable TrainStep newStep(
      Workers workers, Planner planner, @Nullable RankMessages messages, long taken) {
    if (shared == null) {
      return null;
    }
    SharedWeights own = gpus != null ? gpus.weights(workers.replica()) : shared;
    Reducer reducer;
    if (gpus != null) {
      reducer = gpus.reducer(workers, settings.compression(), taken);
    } else if (messages != null) {
      reducer = new CollectiveReducer(own, workers, messages);
    } else {
      reducer = new LocalReducer(own, workers);
    }
    return new TrainStep(
        own, models.get(workers.replica()), planner, reducer, workers, settings.clipNorm());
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
  }

  /** Leaves the first module and the store to the next group. */
  void keep() {
    group.recovery().keep(new KeptWeights(module(), shared(), modelFacts));
    areKept = true;
  }

  /** Takes back what an earlier group has left, once the run has been handed over. */
  void reclaim() {
    Optional<KeptWeights> unused = group.recovery().take(KeptWeights.class);
    areKept = false;
  }

  boolean areKept() {
    return areKept;
  }

  /** Frees all but the first module. */
  @Override
  public void close() {
    gpus().ifPresent(GpuReplicas::close);
    powerSgd().ifPresent(PowerSgd::close);
    if (shared != null && !areKept) {
      shared.close();
    }
    models.stream().skip(1).forEach(Module::close);
  }

  /** See {@link WeightStore#showAverage}. Replicas on GPUs must then follow the first. */
  void showAverage(boolean shown) {
    if (settings.average().isKept()) {
      settleUpdateCounts();
      shared().store.showAverage(shown);
    }
  }

  Optional<LossScale> lossScale() {
    return gpus().flatMap(GpuReplicas::lossScale);
  }

  /** How often each parameter has been updated. */
  Map<String, Long> updateCounts() {
    settleUpdateCounts();
    return shared().updateCounts();
  }

  SharedWeights shared() {
    return requireNonNull(shared);
  }

  /**
   * On the caller's thread: another would wait for a class that the caller is still initialising.
   */
  Module makeModel() {
    return ReplicaModels.make(settings.model(), settings.seed());
  }

  /** Makes sure that all ranks have the same model, and can train it. */
  private void requireAlike(Module model) {
    Map<String, String> facts = new LinkedHashMap<>(lastingFacts);
    facts.putAll(settings.passingFacts());
    facts.put(
        "the order of the parameters",
        Integer.toHexString(List.copyOf(model.parameters().keySet()).hashCode()));
    group.agree(facts);
    Require.that(
        settings.accumulation() == 1 || !ReplicaModels.isSynchronised(model),
        "a synchronised batch norm needs all rows of a batch at once, so accumulation must be 1. Or "
            + ReplicaModels.UNSYNCHRONISE);
  }

  /** Gives all ranks rank 0's first weights, unless they are to inherit others. */
  private SharedWeights prepare(Module model, boolean inherits) {
    try (Scope scope = Scope.open()) {
      if (group.rank() == 0 && !inherits) {
        loadNotice = settings.initialWeights().applyTo(model).orElse(null);
      }
      if (group.size() > 1 && !inherits) {
        group.overwrite(model.state().asMap().values(), 0);
      }
    }
    if (hardware.onGpus()) {
      ReplicaModels.copyTo(model, hardware.chosen().place(0));
    }
    return new SharedWeights(
        model,
        UpdateRule.of(model, settings.optimizer(), settings.groups(), settings.average()),
        this::divide);
  }

  private Optional<StateShares> divide(List<SharedWeights.Slot> slots) {
    return settings.shardsOptimizer() && group.size() > 1
        ? Optional.of(
            new StateShares(summing, SharedWeights.inBuckets(slots, settings.bucketBytes(group))))
        : Optional.empty();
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
}
