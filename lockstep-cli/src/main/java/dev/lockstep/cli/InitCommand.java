package dev.lockstep.cli;

import dev.lockstep.internal.Json;
import dev.lockstep.jobs.internal.settings.JobYaml;
import dev.lockstep.jobs.internal.training.JobDraft;
import java.nio.charset.Charset;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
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
      required = true,
      paramLabel = "COLUMN",
      description = "The column to predict.")
  String label;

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
    String draft = JobDraft.of(data, label, changes, this::show, ReadingBar.on(err()));
    out().print(JobYaml.printable(draft, Charset.defaultCharset()));
    out().flush();
  }
}
