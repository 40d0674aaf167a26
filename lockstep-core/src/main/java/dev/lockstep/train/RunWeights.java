package dev.lockstep.train;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.internal.Json;
import dev.lockstep.internal.SettingsDiff;
import dev.lockstep.nn.Module;
import dev.lockstep.tensor.Scope;
import dev.lockstep.tensor.Tensors;
import dev.lockstep.train.internal.ServerStepper;
import dev.lockstep.train.internal.checkpoint.CheckpointFolder;
import dev.lockstep.train.internal.checkpoint.Checkpointed;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** The weights of a run, wherever they are, with all else that the next update follows from. */
final class RunWeights implements Checkpointed {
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
  void start(Optional<CheckpointFolder.Stored> checkpoint, long steps) {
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

  /** Empty while this process has the weights. */
  Optional<ServerStepper> remote() {
    return Optional.ofNullable(areRemote ? servers : null);
  }

  Module module() {
    return replicas.weights.module();
  }

  /** The model's file has the average, for whoever reads a checkpoint as a model. */
  @Override
  public void save(ObjectNode state, Map<String, byte[]> files) {
    replicas.first().settle();
    bringHome();
    state.put(CheckpointFolder.SHARDS, remote().map(ServerStepper::shards).orElse(0));
    replicas.weights.lossScale().ifPresent(scale -> state.set("loss_scale", scale.toJson()));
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
    Map<String, Tensors> files = new TreeMap<>(Map.of(CheckpointFolder.MODEL, module().state()));
    files.put(CheckpointFolder.OPTIMIZER, replicas.weights.shared().optimizerState());
    return files;
  }

  @Override
  public Optional<Function<Path, Map<String, Long>>> shards() {
    return remote().map(there -> there::saveTables);
  }

  @Override
  public void afterCopy() {
    showAverage(false);
  }
}
