package dev.lockstep.model.internal;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.BadInputException;
import dev.lockstep.internal.Disk;
import dev.lockstep.internal.Json;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Spelling;
import dev.lockstep.internal.Versions;
import dev.lockstep.nn.Module;
import dev.lockstep.nn.internal.RemoteTable;
import dev.lockstep.tensor.Safetensors;
import dev.lockstep.tensor.Scope;
import dev.lockstep.tensor.Tensors;
import dev.lockstep.tensor.internal.SafetensorsWriter;
import dev.lockstep.tensor.internal.StoredTensors;
import java.io.IOException;
import java.io.InputStream;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** The two files of a saved model. {@code docs/formats.md} describes them. */
public final class ModelFiles {
  public static final String WEIGHTS = "model.safetensors";
  public static final String DESCRIPTION = "model.json";

  private static final int FORMAT = 1;
  public static final String CHECKSUM = "weights_crc32c";

  private ModelFiles() {}

  public static boolean existIn(Path folder) {
    return Files.exists(folder.resolve(WEIGHTS)) || Files.exists(folder.resolve(DESCRIPTION));
  }

  /** Replaces any model in the folder. The description comes last, and vouches for the weights. */
  public static void write(Path folder, Module module, ObjectNode description) {
    Disk.createFolder(folder);
    Disk.publish(
        folder.resolve(WEIGHTS),
        draft -> {
          try (Scope scope = Scope.open();
              FileChannel out =
                  FileChannel.open(
                      draft, StandardOpenOption.CREATE_NEW, StandardOpenOption.WRITE)) {
            SafetensorsWriter.write(out, weightsOf(module));
          }
        });
    ObjectNode root = Json.object().put("format", FORMAT);
    root.setAll(description);
    root.set("versions", Json.MAPPER.valueToTree(Versions.all()));
    root.put(CHECKSUM, Disk.checksum(List.of(folder.resolve(WEIGHTS))));
    Disk.publish(
        folder.resolve(DESCRIPTION),
        draft -> Files.writeString(draft, root.toPrettyString() + "\n"));
  }

  /** Reads the description, and checks its format and the weights' checksum. */
  public static ObjectNode readDescription(Path folder) {
    Path file = folder.resolve(DESCRIPTION);
    Require.that(Files.exists(file), folder + " holds no model: there is no " + file);
    JsonNode root;
    try (InputStream in = Files.newInputStream(file)) {
      root = Json.MAPPER.readTree(in);
    } catch (JsonProcessingException e) {
      throw new BadInputException(file + " is damaged: " + e.getOriginalMessage(), e);
    } catch (IOException e) {
      throw Disk.cannotRead(file, e);
    }
    if (!(root instanceof ObjectNode description && root.path("format").isInt())) {
      throw new BadInputException(file + " is damaged: it has no format version");
    }
    int format = description.path("format").intValue();
    Require.that(
        format == FORMAT,
        file + " has format " + format + ", and this version of Lockstep reads format " + FORMAT);
    Require.that(
        !root.has(CHECKSUM)
            || root.path(CHECKSUM).asText().equals(Disk.checksum(List.of(folder.resolve(WEIGHTS)))),
        folder.resolve(WEIGHTS)
            + " is damaged: its checksum is not the one in "
            + DESCRIPTION
            + ". If you replaced the weights on purpose, delete "
            + CHECKSUM
            + " there.");
    return description;
  }

  /** Returns {@code module} with a folder's weights, or closes it and throws. */
  public static Module loaded(Path folder, Module module) {
    try {
      loadWeights(folder.resolve(WEIGHTS), module);
    } catch (RuntimeException e) {
      module.close();
      throw e;
    }
    module.setTraining(false);
    return module;
  }

  /**
   * Loads all but a module's remote tables, which then read from {@code stored} while it is open.
   */
  public static void loadWeights(StoredTensors stored, Module module) {
    try (Scope scope = Scope.open()) {
      module.state().asMap().forEach(stored::copyInto);
    }
    RemoteTable.in(module)
        .forEach(
            (name, table) -> {
              stored.requireShape(name, table.drawing().rows(), table.drawing().width());
              table.readFrom(ids -> stored.rows(name, ids));
            });
  }

  public static void loadWeights(Path file, Module module) {
    if (!RemoteTable.in(module).isEmpty()) {
      try (StoredTensors stored = new StoredTensors(file, 0)) {
        stored
            .names()
            .forEach(
                name ->
                    Require.that(
                        module.parameters().containsKey(name) || module.buffers().containsKey(name),
                        file + ": the model has no " + Spelling.quote(name)));
        loadWeights(stored, module);
      }
      return;
    }
    try (Scope scope = Scope.open()) {
      Tensors state = Safetensors.read(file);
      try {
        module.loadState(state);
      } catch (BadInputException e) {
        throw new BadInputException(file + ": " + e.getMessage(), e);
      }
    }
  }

  private static Map<String, SafetensorsWriter.Piecewise> weightsOf(Module module) {
    Map<String, SafetensorsWriter.Piecewise> weights = new LinkedHashMap<>();
    Tensors state = module.state();
    module
        .parameters()
        .forEach(
            (name, parameter) ->
                weights.put(
                    name,
                    RemoteTable.of(parameter)
                        .map(
                            table ->
                                SafetensorsWriter.Piecewise.ofRows(
                                    table.drawing().rows(), table.drawing().width(), table::read))
                        .orElseGet(() -> SafetensorsWriter.Piecewise.of(state.get(name)))));
    module
        .buffers()
        .keySet()
        .forEach(name -> weights.put(name, SafetensorsWriter.Piecewise.of(state.get(name))));
    return weights;
  }
}
