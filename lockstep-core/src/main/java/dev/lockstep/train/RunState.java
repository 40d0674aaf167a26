package dev.lockstep.train;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.comm.internal.Group;
import dev.lockstep.comm.internal.membership.CollectiveError;
import dev.lockstep.data.internal.Samples;
import dev.lockstep.internal.Disk;
import dev.lockstep.internal.Json;
import dev.lockstep.internal.Packet;
import dev.lockstep.internal.SettingsDiff;
import dev.lockstep.internal.Spelling;
import dev.lockstep.internal.Versions;
import dev.lockstep.tensor.Tensors;
import dev.lockstep.tensor.internal.ops.StoredTensors;
import dev.lockstep.train.internal.CheckpointFolder;
import dev.lockstep.train.internal.Crew;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Turns all that a run would need to go on into a checkpoint, and back. It fits any layout. */
final class RunState {
  private final Replicas replicas;
  private final Supervisor supervisor;
  private final Training training;
  private final List<Listener> listeners;
  private final Map<String, String> facts;

  /** Each rank's rows of partitioned data, or else just the number of rows. */
  private final String division;

  /** {@code facts} are what a resumed run must have in common with the one that was saved. */
  RunState(
      Replicas replicas,
      Supervisor supervisor,
      Training training,
      List<Listener> listeners,
      Map<String, String> facts,
      long[] division) {
    this.division = Arrays.toString(division);
    this.replicas = replicas;
    this.supervisor = supervisor;
    this.training = training;
    this.listeners = listeners;
    this.facts = facts;
  }

  /** The tensors are views, in the current scope. */
  CheckpointFolder.Content capture(boolean stopped) {
    Crew crew = training.crew;
    if (crew != null) {
      crew.fetch();
    }
    ObjectNode state =
        supervisor
            .toJson()
            .put(CheckpointFolder.SHARDS, crew == null ? 0 : crew.shards())
            .put("stopped", stopped)
            .put("division", division);
    replicas.lossScale().ifPresent(scale -> state.set("loss_scale", scale.toJson()));
    state.set("updates", Json.MAPPER.valueToTree(replicas.updateCounts()));
    state.set("facts", Json.MAPPER.valueToTree(facts));
    state.set("versions", Json.MAPPER.valueToTree(Versions.all()));
    Map<String, byte[]> blobs = new LinkedHashMap<>();
    ArrayNode stateful = state.putArray("listeners");
    for (int index = 0; index < listeners.size(); index++) {
      byte[] saved = listeners.get(index).saveState();
      if (saved.length > 0) {
        stateful.add(index);
        blobs.put(listenerFile(index), saved.clone());
      }
    }
    // After the listeners, so that all which they know to have arrived is in a buffer.
    List<byte[]> buffers = buffers();
    state.put("buffers", buffers.size());
    IntStream.range(0, buffers.size())
        .forEach(rank -> blobs.put(bufferFile(rank), buffers.get(rank)));
    return new CheckpointFolder.Content(
        training.steps(),
        supervisor.epochsDone(),
        state,
        tensorFiles(),
        blobs,
        crew == null ? folder -> Map.of() : crew::saveTables);
  }

  /** For a stream, every rank's buffer. The other ranks call it while rank 0 captures. */
  List<byte[]> buffers() {
    Samples stream = training.stream;
    if (stream == null) {
      return List.of();
    }
    Group group = Group.of(training.communicator());
    group.gather("the start of a checkpoint", new byte[0]);
    return group.gather("the buffers", stream.snapshot());
  }

  /**
   * All ranks call it. Rank 0 gives the checkpoint, if there is one, and sends it to the others.
   */
  void restore(Optional<CheckpointFolder.Stored> stored) {
    Group group = Group.of(training.communicator());
    Packet.Reader sent =
        new Packet.Reader(
            group.fromFirst("resume", stored.map(this::describe).orElseGet(Packet::new).bytes()));
    if (!sent.hasMore()) {
      return;
    }
    JsonNode state = Json.parse(sent.text());
    supervisor.restore(state);
    replicas.resumeAt(training.steps());
    replicas.lossScale().ifPresent(scale -> scale.restore(state.path("loss_scale")));
    state
        .path("updates")
        .properties()
        .forEach(
            count -> replicas.shared().setUpdateCount(count.getKey(), count.getValue().asLong()));
    tensorFiles()
        .forEach(
            (file, tensors) -> {
              stored.ifPresent(checkpoint -> load(checkpoint, file, tensors));
              group.overwrite(tensors.asMap().values(), 0);
            });
    for (JsonNode index : state.path("listeners")) {
      byte[] saved = sent.bytes();
      if (index.asInt() < listeners.size()) {
        listeners.get(index.asInt()).restoreState(saved);
      }
    }
    if (training.stream != null) {
      training.stream.restore(
          Stream.generate(sent::bytes).limit(state.path("buffers").asInt()).toList(),
          rank -> rank % group.size() == group.rank());
    }
    boolean stopped = state.path("stopped").asBoolean();
    if (stopped) {
      training.stop();
    }
    stored.ifPresent(
        checkpoint ->
            training.notice(
                "resuming after step "
                    + training.steps()
                    + ", from "
                    + checkpoint.folder()
                    + (stopped
                        ? "; the run had stopped early there, so nothing is left to train"
                        : "")));
  }

  /** Checks that the checkpoint is this run's, and packs all of it but the tensors. */
  private Packet describe(CheckpointFolder.Stored checkpoint) {
    JsonNode state = checkpoint.state();
    Map<String, String> saved = new LinkedHashMap<>();
    state
        .path("facts")
        .properties()
        .forEach(fact -> saved.put(fact.getKey(), fact.getValue().asText()));
    Optional<String> difference = SettingsDiff.difference(facts, "now", saved, "in the checkpoint");
    if (difference.isEmpty()
        && state.path("step").asLong() > training.epochs() * training.stepsPerEpoch()) {
      difference =
          Optional.of(
              "it has done "
                  + Spelling.count(state.path("step").asLong(), "step")
                  + ", more than the "
                  + Spelling.count(training.epochs(), "epoch")
                  + " asked for");
    }
    if (difference.isPresent()) {
      throw CollectiveError.ofInput(
          "cannot resume from " + checkpoint.folder() + ": " + difference.get());
    }
    String before = state.path("division").asText(division);
    if (!before.equals(division) && state.path("step").asLong() % training.stepsPerEpoch() != 0) {
      training.warn(
          "the ranks had "
              + before
              + " rows, and now have "
              + division
              + ", so the rest of this epoch repeats some rows and skips others");
    }
    Packet packet = new Packet().put(state.toString());
    Stream<String> listenerFiles =
        state.path("listeners").valueStream().map(index -> listenerFile(index.asInt()));
    for (String name :
        Stream.concat(
                listenerFiles,
                IntStream.range(0, state.path("buffers").asInt()).mapToObj(RunState::bufferFile))
            .toList()) {
      Path file = checkpoint.folder().resolve(name);
      try {
        packet.put(Files.readAllBytes(file));
      } catch (IOException e) {
        throw Disk.cannotRead(file, e);
      }
    }
    return packet;
  }

  private Map<String, Tensors> tensorFiles() {
    Map<String, Tensors> files = new LinkedHashMap<>();
    files.put(CheckpointFolder.MODEL, training.model().state());
    files.put(CheckpointFolder.OPTIMIZER, replicas.shared().optimizerState());
    supervisor.bestWeights().ifPresent(best -> files.put(CheckpointFolder.BEST, best));
    return files;
  }

  private static void load(CheckpointFolder.Stored checkpoint, String file, Tensors into) {
    try (StoredTensors saved = checkpoint.open(file)) {
      into.asMap().forEach(saved::copyInto);
    }
  }

  private static String listenerFile(int index) {
    return "listener-" + index + ".bin";
  }

  private static String bufferFile(int rank) {
    return "buffer-" + rank + ".bin";
  }
}
