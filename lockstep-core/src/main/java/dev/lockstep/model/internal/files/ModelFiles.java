package dev.lockstep.model.internal.files;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.internal.Disk;
import dev.lockstep.internal.Json;
import dev.lockstep.internal.Versions;
import dev.lockstep.model.internal.networks.ModelSpec;
import dev.lockstep.model.internal.networks.ScriptedArchitecture;
import dev.lockstep.model.internal.recommend.RecommenderSpec;
import dev.lockstep.nn.Module;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The files of a saved model, which {@code docs/formats.md} describes, and how they are replaced.
 *
 * <p>No file system renames two files at once. So new files wait beside the old ones under {@link
 * #next} names, and the one rename of the description, whose checksums say which of the two belong
 * to it, replaces the model. {@link SavedModel} reads a folder at any point of that.
 */
public final class ModelFiles {
  public static final String WEIGHTS = "model.safetensors";
  public static final String DESCRIPTION = "model.json";

  /** A {@code torchscript} model, with its trained weights. */
  public static final String SCRIPT = "model.pt";

  /** Every file that may be part of a model, in the order to copy them into an empty folder. */
  public static final List<String> NAMES =
      List.of(WEIGHTS, next(WEIGHTS), SCRIPT, next(SCRIPT), DESCRIPTION);

  static final int FORMAT = 2;

  /** The description's key for the checksum of each other file. */
  static final Map<String, String> CHECKSUMS =
      Map.of(WEIGHTS, "weights_crc32c", SCRIPT, "script_crc32c");

  /** Threads that save into the same folder take turns. */
  private static final List<Object> TURNS = Stream.generate(Object::new).limit(16).toList();

  private ModelFiles() {}

  public static boolean existIn(Path folder) {
    return Files.exists(folder.resolve(WEIGHTS)) || Files.exists(folder.resolve(DESCRIPTION));
  }

  /**
   * Replaces any model in the folder, whole or not at all.
   *
   * @param spec that of a job's model, whose module may need a script; null for any other
   */
  public static void write(
      Path folder, Module module, ObjectNode description, @Nullable ModelSpec spec) {
    Disk.createFolder(folder);
    try {
      Disk.withDrafts(
          folder,
          drafts -> {
            draft(drafts, module, description, spec);
            install(drafts, folder);
          });
    } catch (IOException e) {
      throw Disk.cannotWrite(folder.resolve(WEIGHTS), e);
    }
  }

  private static void draft(
      Path drafts, Module module, ObjectNode description, @Nullable ModelSpec spec)
      throws IOException {
    WeightFiles.write(drafts.resolve(WEIGHTS), module);
    if (spec != null) {
      spec.saveCode(module, drafts.resolve(SCRIPT));
    }
    ObjectNode root = Json.object().put("format", FORMAT);
    root.setAll(description);
    root.put("format", FORMAT).remove(CHECKSUMS.values());
    root.set("versions", Json.MAPPER.valueToTree(Versions.all()));
    for (String name : partsIn(drafts)) {
      root.put(CHECKSUMS.get(name), Disk.checksum(List.of(drafts.resolve(name))));
    }
    Files.writeString(drafts.resolve(DESCRIPTION), root.toPrettyString() + "\n");
  }

  /** Moves the model in {@code drafts} over any in {@code folder}, on the same file system. */
  public static void install(Path drafts, Path folder) throws IOException {
    synchronized (TURNS.get(Math.floorMod(folder.toRealPath().hashCode(), TURNS.size()))) {
      settle(folder);
      String earlierType = described(folder).at("/architecture/type").asText();
      List<String> parts = partsIn(drafts);
      try {
        for (String name : parts) {
          Disk.install(drafts.resolve(name), folder.resolve(next(name)), folder.resolve(name));
        }
        Disk.syncFolder(folder);
        Disk.install(
            drafts.resolve(DESCRIPTION), folder.resolve(DESCRIPTION), folder.resolve(DESCRIPTION));
      } catch (IOException e) {
        settle(folder);
        throw e;
      }
      Disk.syncFolder(folder);
      for (String name : parts) {
        Files.move(
            folder.resolve(next(name)), folder.resolve(name), StandardCopyOption.ATOMIC_MOVE);
      }
      if (earlierType.equals(ScriptedArchitecture.TYPE) && !parts.contains(SCRIPT)) {
        Files.deleteIfExists(folder.resolve(SCRIPT));
      }
      Disk.syncFolder(folder);
    }
  }

  /** Finishes or takes back a replacement that was cut short. Nobody else may be writing there. */
  public static void settle(Path folder) throws IOException {
    for (String name : CHECKSUMS.keySet()) {
      Path next = folder.resolve(next(name));
      if (vouchesFor(described(folder), name, next)) {
        Files.move(next, folder.resolve(name), StandardCopyOption.ATOMIC_MOVE);
      } else {
        Files.deleteIfExists(next);
      }
    }
  }

  /** Whether the folder has a description of ours that names its weights by their checksum. */
  public static boolean isDescribed(Path folder) {
    return described(folder).has(CHECKSUMS.get(WEIGHTS));
  }

  public static boolean holdsRecommender(Path folder) {
    return RecommenderSpec.isIn(described(folder));
  }

  /** Whether the folder has such a description, and just the files that it names. */
  public static boolean isWhole(Path folder) {
    JsonNode description = described(folder);
    return isDescribed(folder)
        && CHECKSUMS.entrySet().stream()
            .filter(part -> description.has(part.getValue()))
            .allMatch(
                part -> vouchesFor(description, part.getKey(), folder.resolve(part.getKey())));
  }

  /** The name under which a file waits to replace another. */
  public static String next(String name) {
    return name + ".next";
  }

  /** Whether {@code file} has the content that the description gives for the file {@code name}. */
  static boolean vouchesFor(JsonNode description, String name, Path file) {
    return Files.exists(file)
        && description.path(CHECKSUMS.get(name)).asText().equals(Disk.checksum(List.of(file)));
  }

  private static List<String> partsIn(Path folder) {
    return Stream.of(WEIGHTS, SCRIPT).filter(name -> Files.exists(folder.resolve(name))).toList();
  }

  /** Nothing, if the description is absent or damaged. */
  private static JsonNode described(Path folder) {
    Path file = folder.resolve(DESCRIPTION);
    try (InputStream in = Files.newInputStream(file)) {
      return Json.MAPPER.readTree(in);
    } catch (NoSuchFileException | JsonProcessingException e) {
      return Json.object();
    } catch (IOException e) {
      throw Disk.cannotRead(file, e);
    }
  }
}
