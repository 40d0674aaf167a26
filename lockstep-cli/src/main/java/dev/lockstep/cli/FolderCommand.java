package dev.lockstep.cli;

import dev.lockstep.BadInputException;
import dev.lockstep.LockstepException;
import dev.lockstep.StoppedException;
import dev.lockstep.cli.Launching.Compilation;
import dev.lockstep.cluster.internal.ClusterEnvironments;
import dev.lockstep.cluster.internal.Placement;
import dev.lockstep.cluster.internal.Variables;
import dev.lockstep.comm.internal.membership.Failure;
import dev.lockstep.internal.Durations;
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
import dev.lockstep.tensor.Device;
import dev.lockstep.train.Listener;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.DateTimeException;
import java.time.Instant;
import java.time.ZoneId;
import java.time.format.DateTimeFormatter;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** A command that trains into a run folder: it starts the ranks, or is one. */
abstract class FolderCommand extends Subcommand {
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

  /** Null unless this process has been a rank. After a regrouping it is not the one it began as. */
  private @Nullable Integer lastRank;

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
    boolean resumes = resume || (restarted && out != null);
    RunFolder.Intent intent = new RunFolder.Intent(overwrite, resumes, restarted);
    Instant end =
        deadline == null
            ? null
            : LaunchFlags.parsed("--deadline", deadline, FolderCommand::instant);
    return new FolderRun.Request(job, out, checkpoints, intent, end, changes);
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
    String message = stop.getMessage() + "\nTo go on: " + resumeCommand() + again;
    boolean echo = Objects.requireNonNullElse(lastRank, placement.rank()) > 0;
    return new Failure(Failure.Kind.STOPPED, 0, message).toException(echo, stop);
  }

  /** The whole command, for a run whose ranks have no roles and no further arguments. */
  final void runAlike(Path file, Function<FolderRun.Request, FolderRun> reader) {
    Variables variables = launch.variables();
    Placement placement = ClusterEnvironments.detect(variables, meetingFolder());
    FolderRun.Request request = request(file, List.of());
    Optional<Plan> plan = launch.plan(placement, 0);
    ProcessRole part =
        new ProcessRole(variables, placement, null, new RoleFlags(), meetingFolder());
    try {
      if (plan.isPresent()) {
        Compilation usual = Compilation.OF_RANKS;
        startRanks(plan.get(), reader.apply(request), Program.RankRoles.ALIKE, usual, List.of());
      } else {
        beRank(part.read(() -> reader.apply(request)), part);
      }
    } catch (StoppedException e) {
      throw explained(e, placement);
    }
  }

  void beRank(FolderRun run, ProcessRole part) {
    Listener guard =
        run.hasCheckpoints() && main().ownsProcess ? new SignalGuard() : new Listener() {};
    Progress progress = new Progress(err(), part.placement().rank(), !part.trains());
    try {
      part.perform(run, progress, guard);
    } catch (LockstepException e) {
      progress.log(String.valueOf(e.getMessage()));
      throw e;
    } finally {
      folder = progress.folder();
      lastRank = progress.rank();
      progress.close();
    }
  }

  /** {@code more} are further arguments for each rank. */
  void startRanks(
      Plan plan,
      FolderRun run,
      Program.RankRoles roles,
      Compilation compilation,
      List<String> more) {
    Path job = run.request.job();
    Require.that(
        Files.isRegularFile(job) || Files.isDirectory(job),
        "every process reads the job, so " + job + " must be a regular file");
    if (launch.restarts() && !(plan.isElastic() && run.regroupsBy().isPresent())) {
      run.requireCheckpoints("restarting");
    }
    run.owning(
        this::show,
        () -> {
          run.runFolder().begin(this::show);
          Path runFolder = run.folder();
          folder = runFolder;
          Path saved = run.checkpointsOf(runFolder);
          List<Path> outputs =
              saved.startsWith(runFolder) ? List.of(runFolder) : List.of(runFolder, saved);
          Function<Program.Paths, List<String>> arguments = paths -> forRanks(run, more, paths);
          List<Path> inputs = new ArrayList<>(run.files());
          inputs.addAll(plan.isOnThisHost() ? List.of() : run.namedPictures());
          Program program = Launching.command(inputs, outputs, arguments, roles, compilation);
          supervise(plan, run, run.hasCheckpoints() ? program : program.withoutCheckpoints());
          return true;
        });
  }

  private List<String> forRanks(FolderRun run, List<String> more, Program.Paths paths) {
    List<String> words =
        new ArrayList<>(List.of(command.name(), "--out=" + paths.of(run.folder())));
    words.add("--checkpoint-dir=" + paths.of(run.checkpointsOf(run.folder())));
    run.request.overrides().forEach(change -> words.add("--set=" + change));
    Stream.ofNullable(run.request.deadline()).forEach(time -> words.add("--deadline=" + time));
    words.addAll(more);
    words.addAll(run.runFolder().overwrites() ? List.of("--overwrite") : List.of());
    words.addAll(resume ? List.of("--resume") : List.of());
    words.addAll(main().verbose ? List.of("--verbose") : List.of());
    words.addAll(List.of("--", paths.of(run.request.job())));
    return words;
  }

  private static void supervise(Plan plan, FolderRun run, Program program) {
    // Rank 0 looks for the file too, but may be on a host that does not see it.
    Path stop = run.folder().resolve(RunFolder.STOP_FILE);
    Supplier<Optional<String>> asked =
        () ->
            Files.isRegularFile(stop) && stop.toFile().delete()
                ? Optional.of("the file " + stop)
                : Optional.empty();
    // The console's hold on the logs keeps other launchers out until rank 0 takes the folder.
    try (Console console = new Console(run.folder().resolve(RunFolder.LOGS))) {
      run.runFolder().unlock();
      Launching.supervise(plan, program, console, asked);
    }
  }

  /** The same command, without what would overwrite the run or stop it again at once. */
  private String resumeCommand() {
    List<String> words =
        new ArrayList<>(command.root().commandLine().getParseResult().originalArgs());
    words.removeIf(word -> word.equals("--overwrite") || word.equals("--resume"));
    if (deadline != null && deadline.contains("T") && !words.remove("--deadline=" + deadline)) {
      words.subList(words.indexOf("--deadline"), words.indexOf("--deadline") + 2).clear();
    }
    int end = words.contains("--") ? words.indexOf("--") : words.size();
    words.add(end, "--resume");
    if (out == null && folder != null) {
      words.addAll(end, List.of("--out", folder.toString()));
    }
    words.add(0, System.getProperty("lockstep.command", "lockstep"));
    return Shell.join(words);
  }

  /** A duration counts from the start of this process. */
  private static Instant instant(String text) {
    if (!text.contains("T")) {
      return Instant.ofEpochMilli(ManagementFactory.getRuntimeMXBean().getStartTime())
          .plus(Durations.parse(text));
    }
    try {
      return Instant.from(
          DateTimeFormatter.ISO_DATE_TIME.withZone(ZoneId.systemDefault()).parse(text));
    } catch (DateTimeException e) {
      String problem =
          " is neither a duration, such as 3h50m, nor a time, such as 2030-01-31T06:00";
      throw new BadInputException(Spelling.quote(text) + problem, e);
    }
  }
}
