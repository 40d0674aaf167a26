package dev.lockstep.cli;

import dev.lockstep.internal.Notice;
import dev.lockstep.internal.Spelling;
import dev.lockstep.jobs.internal.prediction.PredictionFile;
import dev.lockstep.jobs.internal.prediction.SavedRun;
import java.io.PrintWriter;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

@Command(name = "predict", description = "Writes a trained model's answer for each row.")
@SuppressWarnings("NullAway.Init") // picocli fills the fields.
final class PredictCommand implements Runnable {
  @Spec CommandSpec command;
  @Mixin ReadingFlags reading;

  @Option(
      names = "--out",
      required = true,
      paramLabel = "FILE",
      description = "Parquet if it ends in .parquet, TSV in .tsv, and otherwise CSV.")
  Path out;

  @Option(
      names = "--keep",
      split = ",",
      paramLabel = "COLUMN",
      description = "Columns to copy into the output.")
  List<String> keep = new ArrayList<>();

  @Option(names = "--all-probabilities", description = "Add a column for each class.")
  boolean allProbabilities;

  @Option(
      names = "--raw",
      description = "Leave text that a spreadsheet would run as a formula as it is.")
  boolean raw;

  @Override
  public void run() {
    PrintWriter err = command.commandLine().getErr();
    Consumer<Notice> notes = Notice.printedTo(err);
    try (SavedRun run = reading.open(err, ReadingBar.on(err))) {
      new PredictionFile(
              run,
              new PredictionFile.Request(
                  out, keep.stream().map(String::strip).toList(), allProbabilities, raw))
          .write(notes);
      notes.accept(Notice.info("wrote " + Spelling.count(run.rows(), "prediction") + " to " + out));
    }
  }
}
