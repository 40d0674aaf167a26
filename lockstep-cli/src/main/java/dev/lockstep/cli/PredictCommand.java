package dev.lockstep.cli;

import dev.lockstep.internal.Notice;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Spelling;
import dev.lockstep.jobs.internal.prediction.PredictionFile;
import dev.lockstep.jobs.internal.prediction.SavedRun;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(name = "predict", description = "Writes a trained model's answer for each row.")
final class PredictCommand extends Subcommand {
  @Mixin ReadingFlags reading;

  @Mixin WritingFlags writing;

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
        new PredictionFile.Request(writing.destination(), allProbabilities, reasons);
    try (SavedRun run = reading.open(err(), ReadingBar.on(err()))) {
      new PredictionFile(run, request).write(this::show);
      show(Notice.info("wrote " + Spelling.count(run.rows(), "prediction") + " to " + writing.out));
    }
  }
}
