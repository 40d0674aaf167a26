package dev.lockstep.cli;

import dev.lockstep.internal.Notice;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Spelling;
import dev.lockstep.jobs.internal.prediction.PredictionFile;
import dev.lockstep.jobs.internal.prediction.SavedRun;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(name = "predict", description = "Writes a trained model's answer for each row.")
final class PredictCommand extends Subcommand {
  @Mixin ReadingFlags reading;

  @Parameters(index = "1", paramLabel = "DATA", description = "A file, folder or glob.")
  Path data;

  @Mixin WritingFlags writing;

  @Option(
      names = "--keep",
      split = ",",
      paramLabel = "COLUMN",
      description = "Columns to copy into the output.")
  List<String> keep = new ArrayList<>();

  @Option(names = "--all-probabilities", description = "Add a column for each class.")
  boolean allProbabilities;

  @Option(
      names = "--reasons",
      paramLabel = "N",
      description = "Add the N columns that moved each answer most, and by how much.")
  int reasons;

  @Override
  public void run() {
    Require.atLeast("--reasons", reasons, 0);

    PredictionFile.Request request =
        new PredictionFile.Request(writing.destination(keep), allProbabilities, reasons);
    try (SavedRun run = reading.open(data, err(), ReadingBar.on(err()))) {
      new PredictionFile(run, request).write(this::show);
      show(Notice.info("wrote " + Spelling.count(run.rows(), "prediction") + " to " + writing.out));
    }
  }
}
