package dev.lockstep.jobs.internal.prediction;

import dev.lockstep.graph.internal.onnx.OnnxFile;
import dev.lockstep.graph.internal.onnx.OnnxGraph;
import dev.lockstep.internal.Disk;
import dev.lockstep.internal.Notice;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Spelling;
import dev.lockstep.jobs.internal.scoring.Thresholds;
import dev.lockstep.model.internal.columns.TokenColumn;
import dev.lockstep.model.internal.encoders.ColumnEncoder;
import dev.lockstep.model.internal.export.HuggingFaceExport;
import dev.lockstep.model.internal.export.OnnxExport;
import dev.lockstep.model.internal.files.LoadedModel;
import dev.lockstep.model.internal.files.SavedModel;
import dev.lockstep.model.internal.networks.ModelSpec;
import dev.lockstep.model.internal.networks.ModulePool;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A run's model as an ONNX file. */
public final class ExportedRun {
  private ExportedRun() {}

  /**
   * Writes the file, whole or not at all.
   *
   * @param thresholds in place of the saved ones, each {@code 0.3} or {@code LABEL=0.3}
   * @return its graph, for the inputs and outputs
   */
  public static OnnxGraph write(
      Path folder,
      Path out,
      boolean allProbabilities,
      List<String> thresholds,
      Consumer<Notice> notes) {
    LoadedModel model = SavedModel.read(folder, saved -> load(saved, thresholds));
    try (ModulePool modules = model.modules) {
      PredictionFile.requireClasses(model.spec, allProbabilities);
      OnnxGraph graph =
          OnnxExport.ofJob(model.spec, model.cleaning, modules.module(), allProbabilities);
      OnnxFile.write(graph, OutputFile.destination(out, List.of()));
      Thresholds.describe(model.spec, notes);
      return graph;
    }
  }

  private static LoadedModel load(SavedModel saved, List<String> thresholds) {
    if (ModelSpec.holdsCode(saved.root())) {
      throw OnnxExport.scriptRefusal();
    }
    ModelSpec spec = saved.spec(false);
    return new LoadedModel(saved, Thresholds.ofFlags(thresholds, spec.labelNames()).given(spec));
  }

  /**
   * Writes a text column's encoder as a new folder, whole or not at all. {@code column} is null for
   * the only one.
   */
  public static void writeEncoder(
      Path folder, Path out, @Nullable String column, Consumer<Notice> notes) {
    Require.that(
        !Files.exists(out) || (Files.isDirectory(out) && Disk.list(out).isEmpty()),
        "--out " + out + " exists; name a new folder");
    LoadedModel model = SavedModel.read(folder, saved -> new LoadedModel(saved, saved.spec(false)));
    try (ModulePool modules = model.modules) {
      List<ColumnEncoder> encoders =
          TrainedEncoders.of(
              modules.module(),
              TokenColumn.class,
              "text column with an encoder",
              Stream.ofNullable(column).toList(),
              notes);
      List<String> names =
          encoders.stream().map(each -> Spelling.quote(each.column.name())).toList();
      Require.that(
          names.size() == 1,
          "the model has encoders for " + Spelling.list(names) + "; choose one with --column");
      HuggingFaceExport.write(encoders.get(0), out);
    }
  }
}
