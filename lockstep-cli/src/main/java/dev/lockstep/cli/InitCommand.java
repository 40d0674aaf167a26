package dev.lockstep.cli;

import dev.lockstep.internal.Json;
import dev.lockstep.internal.Require;
import dev.lockstep.jobs.internal.settings.JobYaml;
import dev.lockstep.jobs.internal.table.DataFiles;
import dev.lockstep.jobs.internal.table.Table;
import dev.lockstep.jobs.internal.training.JobDraft;
import java.nio.charset.Charset;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(name = "init", description = "Prints a job drafted from the data.")
final class InitCommand extends Subcommand {

  @Parameters(paramLabel = "DATA", description = "A file, folder or glob.")
  Path data;

  @Option(
      names = "--label",
      paramLabel = "COLUMN",
      description = "The column to predict. A folder of pictures needs none.")
  @Nullable String label;

  @Option(names = "--weight", paramLabel = "COLUMN", description = "A column of row weights.")
  @Nullable String weight;

  @Option(
      names = "--names",
      split = ",",
      paramLabel = "COLUMN",
      description = "The columns of a file with no header.")
  List<String> names = new ArrayList<>();

  @Option(
      names = "--set",
      paramLabel = "KEY=VALUE",
      description = "Add a key to the job, such as task=regression.")
  List<String> overrides = new ArrayList<>();

  @Override
  public void run() {
    List<String> changes = new ArrayList<>(overrides);
    if (!names.isEmpty()) {
      changes.add("data.names=" + Json.MAPPER.valueToTree(names));
    }
    if (weight != null) {
      changes.add("data.weight=" + Json.MAPPER.valueToTree(weight));
    }
    Require.that(
        label != null || DataFiles.holdsPictures(data),
        "name the column to predict with --label COLUMN");
    String draft =
        JobDraft.of(
            data,
            Objects.requireNonNullElse(label, Table.CLASS),
            changes,
            this::show,
            ReadingBar.on(err()));
    out().print(JobYaml.printable(draft, Charset.defaultCharset()));
    out().flush();
  }
}
