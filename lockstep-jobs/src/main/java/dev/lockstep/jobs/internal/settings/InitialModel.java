package dev.lockstep.jobs.internal.settings;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.internal.Disk;
import dev.lockstep.internal.Json;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Setting;
import dev.lockstep.jobs.internal.table.Cache;
import dev.lockstep.model.internal.cells.Notation;
import dev.lockstep.model.internal.columns.Features;
import dev.lockstep.model.internal.columns.Label;
import dev.lockstep.model.internal.files.ModelFiles;
import dev.lockstep.model.internal.files.SavedModel;
import dev.lockstep.model.internal.networks.ModelSpec;
import dev.lockstep.model.internal.networks.TableGrowth;
import dev.lockstep.tensor.internal.ops.StoredTensors;
import dev.lockstep.train.internal.CheckpointFolder;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;

/**
 * What {@code model.init} names: a run folder, a checkpoint, or a file of weights. Weights that lie
 * in either of the first two bring its encoders along.
 */
public final class InitialModel {
  /** The keys of a {@code model} section that are not its architecture's. */
  private static final Set<String> OF_THE_RUN = Set.of("init", "freeze");

  private final Path weights;
  private final int shards;
  private final List<Path> files;

  /**
   * Empty, or with the {@code architecture}, {@code columns} and {@code label} of a job's model.
   */
  private final ObjectNode description;

  private InitialModel(Path weights, int shards, List<Path> files, ObjectNode description) {
    this.weights = weights;
    this.shards = shards;
    this.files = files;
    this.description = description;
  }

  public static InitialModel at(Path path) {
    Require.that(Files.exists(path), "there is no file or folder " + path);
    boolean whole = Files.isDirectory(path);
    Path folder = whole ? path : path.resolveSibling("");
    boolean named = whole || String.valueOf(path.getFileName()).equals(ModelFiles.WEIGHTS);
    if (named && CheckpointFolder.isName(String.valueOf(folder.getFileName()))) {
      CheckpointFolder.Stored checkpoint = CheckpointFolder.stored(folder);
      return new InitialModel(
          folder.resolve(CheckpointFolder.MODEL),
          checkpoint.shards(),
          Disk.list(folder),
          CheckpointedJob.in(folder).map(CheckpointedJob::asDescription).orElseGet(Json::object));
    } else if (whole || (named && Files.exists(folder.resolve(ModelFiles.DESCRIPTION)))) {
      return SavedModel.read(
          folder,
          saved ->
              new InitialModel(
                  saved.weights(),
                  0,
                  ModelFiles.NAMES.stream().map(folder::resolve).filter(Files::exists).toList(),
                  saved.description()));
    }
    return new InitialModel(path, 0, List.of(path), Json.object());
  }

  public Path weights() {
    return weights;
  }

  /** All that is read of it. */
  public List<Path> files() {
    return files;
  }

  /** Gives a job's {@code model} section the shapes of this one, where it leaves them open. */
  public void lendShapes(ObjectNode model) {
    JsonNode saved = description.path("architecture");
    boolean sameType =
        !model.hasNonNull("type")
            ? !model.has("layers") || saved.has("layers")
            : model.path("type").equals(saved.path("type"));
    if (hasEncoders() && sameType && !ModelSpec.isCustom(root()) && !ModelSpec.holdsCode(root())) {
      saved.properties().stream()
          .filter(each -> !OF_THE_RUN.contains(each.getKey()) && !model.hasNonNull(each.getKey()))
          .forEach(each -> model.set(each.getKey(), each.getValue().deepCopy()));
    }
  }

  /** Dropout takes places among a perceptron's layers, and so shifts the weights' names. */
  public void requireLikeDropout(Setting dropout) {
    JsonNode saved = description.path("architecture");
    if (!saved.path("hidden").isEmpty()
        && (dropout.number(0) > 0) != (saved.path("dropout").asDouble() > 0)) {
      throw dropout.error(
          "cannot be turned on or off, since the model in model.init has "
              + saved.path("dropout")
              + ". Only its rate can change.");
    }
  }

  public boolean hasEncoders() {
    return description.has("columns");
  }

  public Features features() {
    return ModelSpec.featuresOf(root());
  }

  public Notation notation() {
    return Notation.of(root());
  }

  public List<Label> labels() {
    return ModelSpec.labelsOf(root());
  }

  /** A file of its weights, with the rows that the vocabularies of {@code spec} need. */
  public Path weightsFor(ModelSpec spec) {
    Features later = spec.features();
    Features saved = hasEncoders() ? features() : later;
    Features earlier = kinds(saved).equals(kinds(later)) ? saved : later;
    if (shards == 0 && earlier.toJson().equals(later.toJson())) {
      return weights;
    }
    return Cache.get(
            Disk.identity(weights) + later.toJson(),
            folder -> {
              try (StoredTensors stored = new StoredTensors(weights, shards)) {
                TableGrowth.write(stored, earlier, spec, folder.resolve(ModelFiles.WEIGHTS));
              } catch (IOException e) {
                throw Disk.cannotWrite(folder, e);
              }
            })
        .folder()
        .resolve(ModelFiles.WEIGHTS);
  }

  private static List<List<Object>> kinds(Features features) {
    return features.columns().stream()
        .map(column -> List.<Object>of(column.name(), column.getClass()))
        .toList();
  }

  private Setting root() {
    return Setting.root(description, path -> "the description beside " + weights + " is damaged");
  }
}
