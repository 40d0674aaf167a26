package dev.lockstep.cli;

import dev.lockstep.internal.Notice;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Spelling;
import dev.lockstep.jobs.internal.prediction.RecommendationFile;
import dev.lockstep.jobs.internal.prediction.SavedRecommender;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "recommend",
    description = "Writes the best next items for each user of a table of events.")
final class RecommendCommand extends Subcommand {
  @Parameters(index = "0", paramLabel = "RUN_DIR")
  Path folder;

  @Parameters(index = "1", paramLabel = "EVENTS", description = "A file, folder or glob.")
  Path events;

  @Mixin WritingFlags writing;

  @Option(
      names = "--top",
      paramLabel = "K",
      description = "The items for each user; by default 10.")
  int top = 10;

  @Option(
      names = "--repeats",
      negatable = true,
      description = "Also recommend what a user has had. By default the job's data.repeats says.")
  @Nullable Boolean repeats;

  @Option(
      names = "--items",
      paramLabel = "TABLE",
      description = "New items with their columns, for a two_tower.")
  @Nullable Path items;

  @Option(
      names = "--set",
      paramLabel = "KEY=VALUE",
      description = "Change how tables are read, such as data.skip=2.")
  List<String> overrides = new ArrayList<>();

  @Override
  public void run() {
    Require.positive("--top", top);
    try (SavedRecommender run = SavedRecommender.open(folder, overrides, ReadingBar.on(err()))) {
      if (items != null) {
        run.addItems(items, this::show);
      }
      run.readEvents(events, 0, this::show);
      long users =
          RecommendationFile.write(run, writing.out, writing.raw, top, repeats, this::show);
      show(
          Notice.info(
              "wrote the items of " + Spelling.count(users, "user") + " to " + writing.out));
    }
  }
}
