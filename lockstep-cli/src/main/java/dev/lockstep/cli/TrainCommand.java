package dev.lockstep.cli;

import dev.lockstep.internal.Require;
import dev.lockstep.jobs.internal.TrainingRun;
import dev.lockstep.model.internal.ModelFiles;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

@Command(name = "train", description = "Trains the model that a job file describes.")
@SuppressWarnings("NullAway.Init") // picocli fills the fields.
final class TrainCommand implements Runnable {
  @Spec CommandSpec command;

  @Parameters(paramLabel = "JOB.yaml")
  Path job;

  @Option(
      names = "--out",
      paramLabel = "DIR",
      description = "The run folder; by default a new one under runs/.")
  @Nullable Path out;

  @Option(names = "--overwrite", description = "Replace a model that the run folder holds.")
  boolean overwrite;

  @Option(
      names = "--replicas",
      paramLabel = "R",
      description = "Threads that each train on a slice of the batch.")
  @Nullable Integer replicas;

  @Option(
      names = "--threads",
      paramLabel = "T",
      description = "Threads for each replica's operations.")
  @Nullable Integer threads;

  @Option(
      names = "--set",
      paramLabel = "KEY=VALUE",
      description = "Change a key of the job, such as train.epochs=3.")
  List<String> overrides = new ArrayList<>();

  @Override
  public void run() {
    List<String> changes = new ArrayList<>(overrides);
    if (replicas != null) {
      changes.add("cluster.replicas=" + Require.positive("--replicas", replicas.intValue()));
    }
    if (threads != null) {
      changes.add("cluster.threads=" + Require.positive("--threads", threads.intValue()));
    }
    TrainingRun.Request request = new TrainingRun.Request(job, out, overwrite, changes);
    Relaunch.ifTablesAreLarge(
        request, command.root().commandLine().getParseResult().originalArgs());
    // The script knows whether stderr is a terminal, and how wide; Java 17 cannot tell.
    try (Progress progress =
        new Progress(command.commandLine().getErr(), Integer.getInteger("lockstep.columns", 0))) {
      Path folder = TrainingRun.run(request, progress::println, progress);
      progress.println("the model is in " + folder.resolve(ModelFiles.WEIGHTS));
    }
  }
}
