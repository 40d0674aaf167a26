package dev.lockstep.cli;

import dev.lockstep.internal.Notice;
import dev.lockstep.internal.Spelling;
import dev.lockstep.jobs.internal.prediction.SavedRun;
import dev.lockstep.jobs.internal.prediction.VectorFile;
import java.util.ArrayList;
import java.util.List;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(name = "embed", description = "Writes the vector of each row's text or picture.")
final class EmbedCommand extends Subcommand {
  @Mixin ReadingFlags reading;
  @Mixin WritingFlags writing;

  @Option(
      names = "--column",
      split = ",",
      paramLabel = "COLUMN",
      description = "Only these columns' vectors.")
  List<String> columns = new ArrayList<>();

  @Override
  public void run() {
    try (SavedRun run = reading.open(err(), ReadingBar.on(err()))) {
      new VectorFile(run, writing.destination(), columns, this::show).write(this::show);
      show(
          Notice.info(
              "wrote the vectors of " + Spelling.count(run.rows(), "row") + " to " + writing.out));
    }
  }
}
