package dev.lockstep.cli;

import dev.lockstep.cluster.internal.GpuChoice;
import dev.lockstep.jobs.internal.prediction.SavedRun;
import dev.lockstep.jobs.internal.table.ReadingProgress;
import dev.lockstep.tensor.Device;
import java.io.PrintWriter;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** A run folder, and how to run its model on a table. */
final class ReadingFlags {
  @Parameters(index = "0", paramLabel = "RUN_DIR")
  Path folder;

  @Option(
      names = "--set",
      paramLabel = "KEY=VALUE",
      description = "Change how DATA is read, such as data.skip=2.")
  List<String> overrides = new ArrayList<>();

  @Option(
      names = "--threshold",
      paramLabel = "[LABEL=]P",
      description = "Predict the positive class above this probability, not the saved one.")
  List<String> thresholds = new ArrayList<>();

  @Option(
      names = "--device",
      paramLabel = "auto|cpu|cuda",
      description = "By default auto: a GPU, if one is usable.")
  Device device = Device.AUTO;

  @Option(
      names = "--trust",
      description = "Run the code that the folder holds: a TorchScript module.")
  boolean trust;

  SavedRun open(Path data, PrintWriter err, ReadingProgress progress) {
    GpuChoice.Chosen chosen = GpuChoice.forProcess(device, 1, true);
    chosen.cards().forEach(card -> err.println("running on " + card));
    return SavedRun.open(folder, trust, input(data, progress), chosen.place(0));
  }

  SavedRun.Input input(Path data, ReadingProgress progress) {
    return new SavedRun.Input(data, overrides, thresholds, progress);
  }
}
