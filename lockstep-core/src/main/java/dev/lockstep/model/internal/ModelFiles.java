package dev.lockstep.model.internal;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.BadInputException;
import dev.lockstep.internal.Disk;
import dev.lockstep.internal.Json;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Versions;
import dev.lockstep.nn.Module;
import dev.lockstep.tensor.Safetensors;
import dev.lockstep.tensor.Scope;
import dev.lockstep.tensor.Tensors;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/** The two files of a saved model. {@code docs/formats.md} describes them. */
public final class ModelFiles {
  public static final String WEIGHTS = "model.safetensors";
  public static final String DESCRIPTION = "model.json";

  private static final int FORMAT = 1;
  private static final String CHECKSUM = "weights_crc32c";

  private ModelFiles() {}

  public static boolean existIn(Path folder) {
    return Files.exists(folder.resolve(WEIGHTS)) || Files.exists(folder.resolve(DESCRIPTION));
  }

  /** Replaces any model in the folder. The description comes last, and vouches for the weights. */
  public static void write(Path folder, Module module, ObjectNode description) {
    Disk.createFolder(folder);
    try (Scope scope = Scope.open()) {
      Safetensors.write(folder.resolve(WEIGHTS), module.state());
    }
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

  public static void loadWeights(Path file, Module module) {
    try (Scope scope = Scope.open()) {
      Tensors state = Safetensors.read(file);
      try {
        module.loadState(state);
      } catch (BadInputException e) {
        throw new BadInputException(file + ": " + e.getMessage(), e);
      }
    }
  }
}
