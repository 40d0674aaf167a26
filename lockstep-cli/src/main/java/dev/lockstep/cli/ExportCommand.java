package dev.lockstep.cli;

import dev.lockstep.graph.internal.onnx.OnnxGraph;
import dev.lockstep.graph.internal.onnx.OnnxPort;
import dev.lockstep.internal.Notice;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.text.ControlCharacters;
import dev.lockstep.jobs.internal.prediction.ExportedRun;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.apache.commons.lang3.StringUtils;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "export",
    description = "Writes a trained model as one ONNX file, or its text encoder for transformers.")
final class ExportCommand extends Subcommand {
  enum Format {
    ONNX,
    HUGGINGFACE
  }

  @Parameters(index = "0", paramLabel = "RUN_DIR")
  Path folder;

  @Option(
      names = "--out",
      required = true,
      paramLabel = "PATH",
      description = "Such as model.onnx, or a new folder for an encoder.")
  Path out;

  @Option(
      names = "--format",
      paramLabel = "onnx|huggingface",
      description = "By default onnx: the whole model, which takes raw values.")
  Format format = Format.ONNX;

  @Option(
      names = "--column",
      paramLabel = "COLUMN",
      description = "The one whose encoder to write, if several have one.")
  @Nullable String column;

  @Option(names = "--all-probabilities", description = "Add an output for each class.")
  boolean allProbabilities;

  @Option(
      names = "--threshold",
      paramLabel = "[LABEL=]P",
      description = "Predict the positive class above this probability, not the saved one.")
  List<String> thresholds = new ArrayList<>();

  @Override
  public void run() {
    if (format == Format.HUGGINGFACE) {
      Require.that(
          !allProbabilities && thresholds.isEmpty(),
          "--all-probabilities and --threshold are for ONNX, since an encoder gives no answers");
      ExportedRun.writeEncoder(folder, out, column, this::show);
    } else {
      Require.that(column == null, "--column is for --format huggingface");
      OnnxGraph graph = ExportedRun.write(folder, out, allProbabilities, thresholds, this::show);
      list("inputs", graph.inputs());
      list("outputs", graph.outputs());
    }
    show(Notice.info("wrote " + out));
  }

  private void list(String heading, List<OnnxPort> ports) {
    int names = ports.stream().mapToInt(port -> port.name().length()).max().orElse(0);
    int types = ports.stream().mapToInt(port -> port.signature().length()).max().orElse(0);
    out().println(heading);
    for (OnnxPort port : ports) {
      String line =
          "  %s  %s  %s"
              .formatted(
                  StringUtils.rightPad(port.name(), names),
                  StringUtils.rightPad(port.signature(), types),
                  port.meaning());
      out().println(ControlCharacters.escapeAll(line));
    }
  }
}
