package dev.lockstep.train.internal.checkpoint;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.comm.internal.Group;
import dev.lockstep.comm.internal.membership.CollectiveError;
import dev.lockstep.internal.Disk;
import dev.lockstep.internal.Json;
import dev.lockstep.internal.Packet;
import dev.lockstep.internal.Versions;
import dev.lockstep.tensor.Tensors;
import dev.lockstep.tensor.internal.ops.StoredTensors;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Turns the parts of a run into a checkpoint, and back. */
public record RunState(Group ranks, RunControl control, List<Checkpointed> parts) {
  /** The key of what orders the checkpoints of one step, in place of the epochs done. */
  public static final String ORDINAL = "ordinal";

  /** The files that every rank gets, beside the tensors. */
  private static final Pattern SHARED_FILE = Pattern.compile("(listener|buffer)-\\d+\\.bin");

  /** For the state of the listener at this place, or of a user's own loop. */
  public static String listenerFile(int index) {
    return "listener-" + index + ".bin";
  }

  public static String bufferFile(int rank) {
    return "buffer-" + rank + ".bin";
  }

  /** See {@link Checkpointed#divided}. */
  public Optional<String> divided() {
    return parts.stream().flatMap(part -> part.divided().stream()).findFirst();
  }

  /** All ranks call it, and only rank 0 has a {@code writer}, which has copied all on return. */
  void save(boolean stopped, Map<String, byte[]> attachments, @Nullable CheckpointWriter writer) {
    ObjectNode state = Json.object().put("step", control.steps()).put("stopped", stopped);
    Map<String, byte[]> files = new LinkedHashMap<>();
    List<Checkpointed> saving =
        parts.stream().filter(part -> writer != null || part.divided().isPresent()).toList();
    saving.forEach(part -> part.save(state, files));
    if (writer == null) {
      saving.forEach(part -> part.gather((file, name, values) -> {}));
      saving.forEach(Checkpointed::afterCopy);
      return;
    }
    state.set("versions", Json.MAPPER.valueToTree(Versions.all()));
    files.putAll(attachments);
    Optional<Function<Path, Map<String, Long>>> shards =
        parts.stream().flatMap(part -> part.shards().stream()).findFirst();
    writer.start(
        new StoredCheckpoint.Content(
            control.steps(),
            state.path(ORDINAL).asInt(state.path("epochs").size()),
            state,
            tensors(),
            files,
            shards.orElse(folder -> Map.of())),
        copies -> parts.forEach(part -> part.gather(copies)));
    if (shards.isPresent()) {
      // Servers write from their tables, having no room for a copy.
      writer.finish();
    }
    parts.forEach(Checkpointed::afterCopy);
  }

  /**
   * All ranks call it. Rank 0 gives the checkpoint, if there is one, and sends it to the others.
   */
  void restore(Optional<StoredCheckpoint> stored) {
    Packet.Reader sent =
        new Packet.Reader(
            ranks.fromFirst("resume", stored.map(this::pack).orElseGet(Packet::new).bytes()));
    if (sent.hasMore()) {
      restore(
          sent,
          (file, tensors) -> {
            if (stored.isPresent()) {
              try (StoredTensors saved = stored.get().open(file)) {
                tensors.asMap().forEach(saved::copyInto);
              }
            }
            ranks.overwrite(tensors.asMap().values(), 0);
          },
          state -> parts.forEach(part -> part.scatter(state, stored)));
    }
  }

  /**
   * For a run that is not {@link #divided}: what a checkpoint would hold now, but for the {@link
   * #tensors}, which the parts go on showing.
   */
  ObjectNode show(Map<String, byte[]> files) {
    ObjectNode state =
        Json.object().put("step", control.steps()).put("stopped", control.isStopped());
    parts.forEach(part -> part.save(state, files));
    return state;
  }

  /**
   * All ranks call it.
   *
   * @param sent the state as JSON, and then each file's name and bytes
   * @param fill gives values to the tensors of one file
   */
  void restore(Packet.Reader sent, BiConsumer<String, Tensors> fill) {
    restore(sent, fill, state -> {});
  }

  private void restore(
      Packet.Reader sent, BiConsumer<String, Tensors> fill, Consumer<JsonNode> scatter) {
    JsonNode state = Json.parse(sent.text());
    Map<String, byte[]> files = new HashMap<>();
    while (sent.hasMore()) {
      files.put(sent.text(), sent.bytes());
    }
    control.setSteps(state.path("step").asLong());
    parts.forEach(part -> part.restore(state, files));
    tensors().forEach(fill);
    scatter.accept(state);
    parts.forEach(Checkpointed::afterCopy);
    if (state.path("stopped").asBoolean()) {
      control.stop();
    }
  }

  /** Checks that the checkpoint is this run's, and packs all of it but the tensors. */
  private Packet pack(StoredCheckpoint checkpoint) {
    for (Checkpointed part : parts) {
      Optional<String> obstacle = part.obstacle(checkpoint.state());
      if (obstacle.isPresent()) {
        throw CollectiveError.ofInput(
            "cannot resume from " + checkpoint.folder() + ": " + obstacle.get());
      }
    }
    Packet packet = new Packet().put(checkpoint.state().toString());
    try (Stream<Path> files = Files.list(checkpoint.folder())) {
      for (Path file : files.toList()) {
        String name = String.valueOf(file.getFileName());
        if (SHARED_FILE.matcher(name).matches()) {
          packet.put(name).put(Files.readAllBytes(file));
        }
      }
    } catch (IOException e) {
      throw Disk.cannotRead(checkpoint.folder(), e);
    }
    return packet;
  }

  Map<String, Tensors> tensors() {
    Map<String, Tensors> files = new LinkedHashMap<>();
    parts.forEach(part -> files.putAll(part.tensors()));
    return files;
  }
}
