package dev.lockstep.cli;

import dev.lockstep.BadInputException;
import dev.lockstep.LockstepException;
import dev.lockstep.StoppedException;
import dev.lockstep.cluster.internal.Placement;
import dev.lockstep.comm.internal.membership.Failure;
import dev.lockstep.internal.Durations;
import dev.lockstep.internal.Notice;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Setting;
import dev.lockstep.internal.Spelling;
import dev.lockstep.jobs.internal.folder.FolderRun;
import dev.lockstep.jobs.internal.folder.RunFolder;
import dev.lockstep.launch.internal.Console;
import dev.lockstep.launch.internal.Plan;
import dev.lockstep.launch.internal.Program;
import dev.lockstep.launch.internal.RankMain;
import dev.lockstep.launch.internal.Shell;
import dev.lockstep.model.internal.files.ModelFiles;
import dev.lockstep.tensor.Device;
import dev.lockstep.train.Listener;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.time.format.DateTimeFormatter;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

/** The flags of the commands that train into a run folder, and what those commands do alike. */
@SuppressWarnings("NullAway.Init") // picocli fills the fields.
final class RunFlags {
  @Spec(Spec.Target.MIXEE)
  CommandSpec command;

  @Option(
      names = "--out",
      paramLabel = "DIR",
      description = "The run folder; by default a new one under runs/.")
  @Nullable Path out;

  @Option(
      names = "--overwrite",
      description = "Replace the model and checkpoints that the run folder holds.")
  boolean overwrite;

  @Option(
      names = "--resume",
      description = "Go on from the run folder's last checkpoint, if it has one.")
  boolean resume;

  @Option(
      names = "--checkpoint-dir",
      paramLabel = "DIR",
      description = "Where checkpoints go; by default into the run folder.")
  @Nullable Path checkpoints;

  @Option(
      names = "--deadline",
      paramLabel = "WHEN",
      description =
          "Save and stop after a time, such as 3h50m, or at one, such as 2030-01-31T06:00.")
  @Nullable String deadline;

  @Option(
      names = "--replicas",
      paramLabel = "R",
      description = "Threads in each process that each train on a slice of the batch.")
  @Nullable Integer replicas;

  @Option(
      names = "--threads",
      paramLabel = "T",
      description = "Threads for each replica's operations.")
  @Nullable Integer threads;

  @Option(
      names = "--device",
      paramLabel = "auto|cpu|cuda",
      description = "By default auto: the GPUs, if they are usable.")
  @Nullable Device device;

  @Option(
      names = "--gpus-per-proc",
      paramLabel = "N",
      description = "Replicas in each process, each on a GPU of its own.")
  @Nullable Integer gpus;

  @Option(
      names = "--trace",
      description = "Write a timeline of all ranks, for Perfetto, to trace.json.")
  boolean trace;

  @Option(
      names = "--set",
      paramLabel = "KEY=VALUE",
      description = "Change a key of the job, such as train.epochs=3.")
  List<String> overrides = new ArrayList<>();

  @Mixin LaunchFlags launch;

  private @Nullable Path folder;

  /** {@code more} are changes to the file that other flags ask for. */
  FolderRun.Request request(Path job, List<String> more) {
    boolean restarted = launch.variables().restarts() > 0;
    List<String> changes = new ArrayList<>(overrides);
    changes.addAll(more);
    if (replicas != null) {
      changes.add("cluster.replicas=" + Require.positive("--replicas", replicas.intValue()));
    }
    if (threads != null) {
      changes.add("cluster.threads=" + Require.positive("--threads", threads.intValue()));
    }
    if (trace) {
      changes.add("train.trace=true");
    }
    if (device != null) {
      changes.add("cluster.device=" + Setting.spell(device));
    }
    if (gpus != null) {
      changes.add("cluster.gpus_per_proc=" + Require.positive("--gpus-per-proc", gpus.intValue()));
    }
    return new FolderRun.Request(
        job,
        out,
        checkpoints,
        new RunFolder.Intent(overwrite, resume || (restarted && out != null), restarted),
        deadline == null ? null : LaunchFlags.parsed("--deadline", deadline, RunFlags::instant),
        changes);
  }

  Path meetingFolder() {
    return out != null ? out : RunFolder.RUNS;
  }

  /** What a stopped run throws to the user: how to go on. */
  LockstepException explained(StoppedException stop, Placement placement) {
    if (RankMain.isLaunched()) {
      return stop;
    }
    String again =
        placement.size() > 1 ? "\n(alone, or under " + placement.starter() + " again)" : "";
    return new Failure(
            Failure.Kind.STOPPED, 0, stop.getMessage() + "\nTo go on: " + resumeCommand() + again)
        .toException(placement.rank() > 0, stop);
  }

  void beRank(FolderRun run, ProcessRole part) {
    try (Progress progress =
        new Progress(command.commandLine().getErr(), part.placement().rank(), !part.trains())) {
      try {
        part.perform(
                run,
                progress,
                run.hasCheckpoints() && main().ownsProcess ? new SignalGuard() : new Listener() {})
            .ifPresent(
                done ->
                    progress.show(
                        Notice.info("the model is in " + done.resolve(ModelFiles.WEIGHTS))));
      } catch (LockstepException e) {
        progress.log(String.valueOf(e.getMessage()));
        throw e;
      } finally {
        folder = progress.folder();
      }
    }
  }

  /** {@code more} are further arguments for each rank. */
  void startRanks(
      Plan plan,
      FolderRun run,
      FolderRun.Request request,
      Program.RankRoles rankRoles,
      List<String> more) {
    Require.that(
        Files.isRegularFile(request.job()),
        "every process reads the job, so " + request.job() + " must be a regular file");
    if (launch.restarts()) {
      run.requireCheckpoints("restarting");
    }
    Consumer<Notice> notes = Notice.printedTo(command.commandLine().getErr());
    run.owning(
        notes,
        () -> {
          run.runFolder().begin(notes);
          supervise(plan, run, request, rankRoles, more);
          return true;
        });
  }

  private void supervise(
      Plan plan,
      FolderRun run,
      FolderRun.Request request,
      Program.RankRoles rankRoles,
      List<String> more) {
    Path runFolder = run.folder();
    folder = runFolder;
    Path saved = run.checkpointsOf(runFolder);
    Path stopFile = runFolder.resolve(RunFolder.STOP_FILE);
    Program program =
        Launching.command(
            run.files(),
            saved.startsWith(runFolder) ? List.of(runFolder) : List.of(runFolder, saved),
            paths -> {
              List<String> words =
                  new ArrayList<>(
                      List.of(
                          command.name(),
                          "--out=" + paths.of(runFolder),
                          "--checkpoint-dir=" + paths.of(saved)));
              request.overrides().forEach(change -> words.add("--set=" + change));
              Stream.ofNullable(request.deadline())
                  .forEach(time -> words.add("--deadline=" + time));
              words.addAll(more);
              words.addAll(run.runFolder().overwrites() ? List.of("--overwrite") : List.of());
              words.addAll(resume ? List.of("--resume") : List.of());
              words.addAll(main().verbose ? List.of("--verbose") : List.of());
              words.addAll(List.of("--", paths.of(request.job())));
              return words;
            },
            rankRoles);
    // The console's hold on the logs keeps other launchers out while rank 0 has yet to take the
    // folder.
    try (Console console = new Console(runFolder.resolve(RunFolder.LOGS))) {
      run.runFolder().unlock();
      // Rank 0 looks for the file too, but may be on a host that does not see it.
      Launching.supervise(
          plan,
          program,
          console,
          () ->
              Files.isRegularFile(stopFile) && stopFile.toFile().delete()
                  ? Optional.of("the file " + stopFile)
                  : Optional.empty());
    }
  }

  /** The same command, without what would overwrite the run or stop it again at once. */
  private String resumeCommand() {
    List<String> words = new ArrayList<>(arguments());
    words.removeIf(word -> word.equals("--overwrite") || word.equals("--resume"));
    if (deadline != null && deadline.contains("T") && !words.remove("--deadline=" + deadline)) {
      words.subList(words.indexOf("--deadline"), words.indexOf("--deadline") + 2).clear();
    }
    int end = words.contains("--") ? words.indexOf("--") : words.size();
    words.addAll(
        end,
        out == null && folder != null
            ? List.of("--out", folder.toString(), "--resume")
            : List.of("--resume"));
    words.add(0, System.getProperty("lockstep.command", "lockstep"));
    return Shell.join(words);
  }

  private Main main() {
    return (Main) command.root().userObject();
  }

  private List<String> arguments() {
    return command.root().commandLine().getParseResult().originalArgs();
  }

  /** A duration counts from the start of this process. */
  private static Instant instant(String text) {
    if (!text.contains("T")) {
      return Instant.ofEpochMilli(ManagementFactory.getRuntimeMXBean().getStartTime())
          .plus(Durations.parse(text));
    }
    try {
      return Instant.from(
          DateTimeFormatter.ISO_DATE_TIME.withZone(java.time.ZoneId.systemDefault()).parse(text));
    } catch (java.time.DateTimeException e) {
      throw new BadInputException(
          Spelling.quote(text)
              + " is neither a duration, such as 3h50m, nor a time, such as 2030-01-31T06:00",
          e);
    }
  }
}
