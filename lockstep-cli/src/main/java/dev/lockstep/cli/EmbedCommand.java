package dev.lockstep.cli;

import dev.lockstep.BadInputException;
import dev.lockstep.internal.Notice;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Spelling;
import dev.lockstep.jobs.internal.prediction.RecommenderVectors;
import dev.lockstep.jobs.internal.prediction.SavedRecommender;
import dev.lockstep.jobs.internal.prediction.SavedRun;
import dev.lockstep.jobs.internal.prediction.VectorFile;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(name = "embed", description = "Writes the vectors of texts, pictures, users or items.")
final class EmbedCommand extends Subcommand {
  @Mixin ReadingFlags reading;

  @Parameters(
      index = "1",
      arity = "0..1",
      paramLabel = "DATA",
      description =
          "A file, folder or glob. For a recommender, the events of users; with none, it writes the items' vectors.")
  @Nullable Path data;

  @Option(
      names = "--keep",
      split = ",",
      paramLabel = "COLUMN",
      description = "Columns to copy into the output.")
  List<String> keep = new ArrayList<>();

  @Mixin WritingFlags writing;

  @Option(
      names = "--column",
      split = ",",
      paramLabel = "COLUMN",
      description = "Only these columns' vectors.")
  List<String> columns = new ArrayList<>();

  @Override
  public void run() {
    if (SavedRecommender.isIn(reading.folder)) {
      embedUsersOrItems();
      return;
    }
    if (data == null) {
      throw new BadInputException("embed needs DATA, unless the model is a recommender");
    }
    try (SavedRun run = reading.open(data, err(), ReadingBar.on(err()))) {
      new VectorFile(run, writing.destination(keep), columns, this::show).write(this::show);
      show(
          Notice.info(
              "wrote the vectors of " + Spelling.count(run.rows(), "row") + " to " + writing.out));
    }
  }

  private void embedUsersOrItems() {
    Require.that(
        keep.isEmpty() && columns.isEmpty(), "--keep and --column are not for a recommender");
    try (SavedRecommender run =
        SavedRecommender.open(reading.folder, reading.overrides, ReadingBar.on(err()))) {
      RecommenderVectors vectors = new RecommenderVectors(run, writing.out, writing.raw);
      if (data != null) {
        run.readEvents(data, 0, this::show);
      }
      String written =
          data == null
              ? Spelling.count(vectors.writeItems(), "item")
              : Spelling.count(vectors.writeUsers(this::show), "user");
      show(Notice.info("wrote the vectors of " + written + " to " + writing.out));
    }
  }
}
