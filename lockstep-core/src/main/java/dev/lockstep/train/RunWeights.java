package dev.lockstep.train;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.internal.Json;
import dev.lockstep.internal.SettingsDiff;
import dev.lockstep.nn.Module;
import dev.lockstep.strategy.internal.reduce.PowerSgd;
import dev.lockstep.strategy.internal.weights.ShardedState;
import dev.lockstep.tensor.Scope;
import dev.lockstep.tensor.Tensors;
import dev.lockstep.tensor.internal.ops.StoredTensors;
import dev.lockstep.train.internal.ServerStepper;
import dev.lockstep.train.internal.checkpoint.Checkpointed;
import dev.lockstep.train.internal.checkpoint.StoredCheckpoint;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** The weights of a run, wherever they are, with all else that the next update follows from. */
final class RunWeights implements Checkpointed {
  /** The key of how many ranks have a residual of PowerSGD in a checkpoint. */
  private static final String RESIDUALS = "residuals";

  private final Replicas replicas;
  private final @Nullable ServerStepper servers;
  private final Map<String, String> facts;

  /** Whether the servers have the weights yet. */
  private boolean areRemote;

  /** {@code facts} are what a resumed run must have in common with the one that was saved. */
  RunWeights(Replicas replicas, @Nullable ServerStepper servers, Map<String, String> facts) {
    this.replicas = replicas;
    this.servers = servers;
    this.facts = new LinkedHashMap<>(facts);
    this.facts.putAll(replicas.weights.lastingFacts);
  }

  /** Hands them to the servers, if there are any, once a checkpoint has been restored. */
  void start(Optional<StoredCheckpoint> checkpoint, long steps) {
    if (servers != null) {
      try (Scope scope = Scope.open()) {
        servers.start(
            module(),
            replicas.weights.shared().store,
            checkpoint.orElse(null),
            steps,
            replicas::watchdog);
      }
      areRemote = true;
    }
  }

  /** Puts their average in their place, if one is kept, or puts them back. */
  void showAverage(boolean shown) {
    remote()
        .ifPresentOrElse(
            there -> there.showAverage(shown), () -> replicas.weights.showAverage(shown));
  }

  /** Gives this process's model the dense weights that are to be kept. */
  void bringHome() {
    showAverage(true);
    remote().ifPresent(ServerStepper::fetch);
  }

  /** Between two steps, lets {@code reader} see the model as it would be saved now. */
  void show(Consumer<Module> reader) {
    replicas.first().settle();
    bringHome();
    replicas.confirmNoFailure();
    reader.accept(module());
    showAverage(false);
  }

  /** Whether all ranks must {@link #show} the model together. */
  boolean showsTogether() {
    return replicas.weights.sharesAverage();
  }

  /** Empty while this process has the weights. */
  Optional<ServerStepper> remote() {
    return Optional.ofNullable(areRemote ? servers : null);
  }

  Module module() {
    return replicas.weights.module();
  }

  @Override
  public Optional<String> divided() {
    List<String> parts = new ArrayList<>();
    if (replicas.settings().shardsOptimizer()) {
      parts.add("the optimizer's state");
    }
    if (replicas.settings().usesPowerSgd()) {
      parts.add("PowerSGD's residual");
    }
    return parts.isEmpty() ? Optional.empty() : Optional.of(String.join(" and of ", parts));
  }

  /** The model's file has the average, for whoever reads a checkpoint as a model. */
  @Override
  public void save(ObjectNode state, Map<String, byte[]> files) {
    replicas.first().settle();
    bringHome();
    state.put(StoredCheckpoint.SHARDS, remote().map(ServerStepper::shards).orElse(0));
    replicas.weights.lossScale().ifPresent(scale -> state.set("loss_scale", scale.toJson()));
    if (replicas.weights.powerSgd().filter(PowerSgd::compressesAny).isPresent()) {
      state.put(RESIDUALS, replicas.ranks().size());
    }
    state.set("updates", Json.MAPPER.valueToTree(replicas.weights.updateCounts()));
    state.set("facts", Json.MAPPER.valueToTree(facts));
  }

  @Override
  public Optional<String> obstacle(JsonNode state) {
    Map<String, String> saved = new LinkedHashMap<>();
    state
        .path("facts")
        .properties()
        .forEach(fact -> saved.put(fact.getKey(), fact.getValue().asText()));
    return SettingsDiff.difference(facts, "now", saved, "in the checkpoint");
  }

  @Override
  public void restore(JsonNode state, Map<String, byte[]> files) {
    showAverage(true);
    replicas.resumeAt(state.path("step").asLong());
    replicas.weights.lossScale().ifPresent(scale -> scale.restore(state.path("loss_scale")));
    for (Map.Entry<String, JsonNode> count : state.path("updates").properties()) {
      replicas.weights.shared().setUpdateCount(count.getKey(), count.getValue().asLong());
    }
  }

  @Override
  public Map<String, Tensors> tensors() {
    Map<String, Tensors> files = new TreeMap<>(Map.of(StoredCheckpoint.MODEL, module().state()));
    files.put(StoredCheckpoint.OPTIMIZER, replicas.weights.shared().optimizerState());
    return files;
  }

  @Override
  public void gather(Copies into) {
    replicas
        .weights
        .shardedState()
        .ifPresent(
            state ->
                state.gather((name, values) -> into.add(StoredCheckpoint.OPTIMIZER, name, values)));
    replicas
        .weights
        .powerSgd()
        .ifPresent(
            state ->
                state.gather((name, values) -> into.add(StoredCheckpoint.POWER_SGD, name, values)));
  }

  /**
   * PowerSGD starts afresh from a checkpoint that had none, and a run that has none drops the
   * residuals.
   */
  @Override
  public void scatter(JsonNode state, Optional<StoredCheckpoint> from) {
    Optional<ShardedState> sharded = replicas.weights.shardedState();
    if (sharded.isPresent()) {
      try (StoredTensors saved = open(from, StoredCheckpoint.OPTIMIZER)) {
        sharded.get().scatter((name, into) -> requireNonNull(saved).copyInto(name, into));
      }
    }
    Optional<PowerSgd> powerSgd = replicas.weights.powerSgd();
    if (powerSgd.isPresent() && state.has(RESIDUALS)) {
      try (StoredTensors saved = open(from, StoredCheckpoint.POWER_SGD)) {
        powerSgd.get().scatter(saved, state.path(RESIDUALS).asInt());
      }
    }
  }

  @Override
  public Optional<Function<Path, Map<String, Long>>> shards() {
    return remote().map(there -> there::saveTables);
  }

  @Override
  public void afterCopy() {
    showAverage(false);
  }

  private static @Nullable StoredTensors open(Optional<StoredCheckpoint> checkpoint, String file) {
    return checkpoint.map(stored -> stored.open(file)).orElse(null);
  }
}
