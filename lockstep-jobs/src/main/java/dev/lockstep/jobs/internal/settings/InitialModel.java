package dev.lockstep.jobs.internal.settings;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.internal.Disk;
import dev.lockstep.internal.Json;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Setting;
import dev.lockstep.internal.Spelling;
import dev.lockstep.jobs.internal.table.DataFiles;
import dev.lockstep.model.internal.cells.Notation;
import dev.lockstep.model.internal.columns.Features;
import dev.lockstep.model.internal.columns.Label;
import dev.lockstep.model.internal.files.ModelFiles;
import dev.lockstep.model.internal.files.SavedModel;
import dev.lockstep.model.internal.networks.FoldAverage;
import dev.lockstep.model.internal.networks.ModelSpec;
import dev.lockstep.nn.LoadReport;
import dev.lockstep.nn.Module;
import dev.lockstep.nn.PartialLoad;
import dev.lockstep.train.internal.checkpoint.CheckpointFolder;
import dev.lockstep.train.internal.checkpoint.StoredCheckpoint;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * What {@code model.init} names: a run folder, a checkpoint, or a file of weights. Weights that lie
 * in either of the first two bring its encoders along.
 */
public final class InitialModel {
  /** The keys of a {@code model} section that are not its architecture's. */
  private static final Set<String> OF_THE_RUN = Set.of("init", "freeze");

  /**
   * What lies at the path.
   *
   * @param description empty, or with the {@code architecture}, {@code columns} and {@code label}
   *     of a job's model
   */
  private record Found(Path weights, int shards, List<Path> files, ObjectNode description) {}

  private final Setting setting;
  private final Found found;
  private final PartialLoad part;

  /** Whether tensors that do not fit are passed over. */
  private final boolean partial;

  /** The setting is a path relative to {@code folder}, or a map with that path as {@code from}. */
  InitialModel(Setting setting, Path folder) {
    this.setting = setting;
    Setting from = setting.isMap() ? setting.get("from") : setting;
    found = from.checked(() -> find(DataFiles.resolve(folder, from.text())));
    if (found.description().has(FoldAverage.KEY)) {
      throw from.error(
          "names a model that averages those of train.folds, which cannot be trained further. Name a checkpoint of one fold, under its checkpoints/fold-1.");
    }
    partial = setting.option("partial").flag(false);
    String[] excluded = setting.option("exclude").texts().toArray(String[]::new);
    PartialLoad chosen =
        setting.option("exclude").checked(() -> PartialLoad.allThatFit().exclude(excluded));
    Setting renamed = setting.option("rename");
    for (String prefix : renamed.keys()) {
      chosen = chosen.rename(prefix, renamed.get(prefix).text());
    }
    part = chosen;
  }

  private static Found find(Path path) {
    Require.that(Files.exists(path), "there is no file or folder " + path);
    boolean whole = Files.isDirectory(path);
    Path folder = whole ? path : path.resolveSibling("");
    boolean named = whole || String.valueOf(path.getFileName()).equals(ModelFiles.WEIGHTS);
    if (named && CheckpointFolder.isName(String.valueOf(folder.getFileName()))) {
      StoredCheckpoint checkpoint = StoredCheckpoint.verified(folder);
      return new Found(
          folder.resolve(StoredCheckpoint.MODEL),
          checkpoint.shards(),
          Disk.list(folder),
          CheckpointedJob.in(folder).map(CheckpointedJob::asDescription).orElseGet(Json::object));
    } else if (whole || (named && Files.exists(folder.resolve(ModelFiles.DESCRIPTION)))) {
      List<Path> files =
          ModelFiles.NAMES.stream().map(folder::resolve).filter(Files::exists).toList();
      return SavedModel.read(
          folder, saved -> new Found(saved.weights(), 0, files, saved.description()));
    }
    return new Found(path, 0, List.of(path), Json.object());
  }

  /** Whether the job has said that its model may differ from this one. */
  public boolean mayDiffer() {
    return partial || setting.option("exclude").isPresent() || setting.option("rename").isPresent();
  }

  /** As {@link PartialLoad#plan}, but unless the job says {@code partial}, the rest must fit. */
  public LoadReport plan(Map<String, long[]> given, Map<String, long[]> own, Module model) {
    LoadReport report = setting.checked(() -> part.plan(given, own, model.parameters()));
    Require.that(
        partial || report.differences().isEmpty(),
        weights()
            + ": the weights do not fit the model: "
            + Spelling.list(report.differences())
            + ". To load only those that do, set model.init.partial to true.");
    return report;
  }

  /** How many files beside the {@link #weights} hold its tables. */
  public int shards() {
    return found.shards();
  }

  public Path weights() {
    return found.weights();
  }

  /** All that is read of it. */
  public List<Path> files() {
    return found.files();
  }

  /** Gives a job's {@code model} section the shapes of this one, where it leaves them open. */
  void lendShapes(ObjectNode model) {
    JsonNode saved = found.description().path("architecture");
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
  void requireLikeDropout(Setting dropout) {
    JsonNode saved = found.description().path("architecture");
    if (!mayDiffer()
        && !saved.has("members")
        && !saved.path("hidden").isEmpty()
        && (dropout.number(0) > 0) != (saved.path("dropout").asDouble() > 0)) {
      throw dropout.error(
          "cannot be turned on or off, since the model in model.init has "
              + saved.path("dropout")
              + ". Only its rate can change, unless model.init.rename moves the layers.");
    }
  }

  public boolean hasEncoders() {
    return found.description().has("columns");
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

  private Setting root() {
    return Setting.root(
        found.description(), path -> "the description beside " + weights() + " is damaged");
  }
}
