package dev.lockstep.jobs.internal.prediction;

import dev.lockstep.graph.internal.onnx.OnnxFile;
import dev.lockstep.graph.internal.onnx.OnnxGraph;
import dev.lockstep.internal.Notice;
import dev.lockstep.jobs.internal.scoring.Thresholds;
import dev.lockstep.model.internal.export.OnnxExport;
import dev.lockstep.model.internal.files.LoadedModel;
import dev.lockstep.model.internal.files.SavedModel;
import dev.lockstep.model.internal.networks.ModelSpec;
import dev.lockstep.model.internal.networks.ModulePool;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Consumer;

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
}
