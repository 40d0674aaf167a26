package dev.lockstep.cli;

import dev.lockstep.BadInputException;
import dev.lockstep.LockstepException;
import dev.lockstep.StoppedException;
import dev.lockstep.cluster.internal.Placement;
import dev.lockstep.cluster.internal.Roles;
import dev.lockstep.cluster.internal.Starters;
import dev.lockstep.cluster.internal.Variables;
import dev.lockstep.comm.internal.Failure;
import dev.lockstep.internal.Durations;
import dev.lockstep.internal.Json;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Setting;
import dev.lockstep.internal.Spelling;
import dev.lockstep.jobs.internal.RunFolder;
import dev.lockstep.jobs.internal.TrainingRun;
import dev.lockstep.launch.internal.Console;
import dev.lockstep.launch.internal.Plan;
import dev.lockstep.launch.internal.Program;
import dev.lockstep.launch.internal.RankMain;
import dev.lockstep.launch.internal.Shell;
import dev.lockstep.model.internal.ModelFiles;
import dev.lockstep.train.Listener;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.time.format.DateTimeFormatter;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

@Command(
    name = "train",
    description = "Trains the model that a job file describes.",
    sortOptions = false)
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
      names = "--set",
      paramLabel = "KEY=VALUE",
      description = "Change a key of the job, such as train.epochs=3.")
  List<String> overrides = new ArrayList<>();

  @Mixin LaunchFlags launch;
  @Mixin ExtraRoles extras;
  @Mixin RoleFlags roleFlags;
  @Mixin DataServiceFlags dataService;

  private @Nullable Path folder;

  @Override
  public void run() {
    Variables variables = launch.variables();
    Launching.unsetStatusFile();
    Optional<Roles> roles = roles(variables);
    Placement placement =
        roles
            .map(found -> found.placement(variables))
            .orElseGet(() -> Starters.detect(variables, meetingFolder()));
    boolean restarted = variables.restarts() > 0;
    TrainingRun.Request request =
        new TrainingRun.Request(
            job,
            out,
            checkpoints,
            new RunFolder.Intent(overwrite, resume || (restarted && out != null), restarted),
            deadline == null
                ? null
                : LaunchFlags.parsed("--deadline", deadline, TrainCommand::instant),
            roles.map(Roles::evaluation).orElseGet(() -> extras.evaluation(roleFlags.evaluation())),
            dataService.connection(),
            changes());
    Optional<Plan> plan =
        extras.count() > 0 && !RankMain.isLaunched()
            ? Optional.of(launch.localPlan(placement, extras.count()))
            : launch.plan(placement, 0);
    Participation part = new Participation(variables, placement, roles.orElse(null), roleFlags);
    TrainingRun run = plan.isPresent() ? new TrainingRun(request) : part.read(request);
    Relaunch.ifTablesAreLarge(run, job, arguments());
    boolean resumable = false;
    try {
      if (plan.isPresent()) {
        startRanks(plan.get(), run, request);
      } else {
        beRank(run, part);
      }
    } catch (StoppedException e) {
      resumable = true;
      if (RankMain.isLaunched()) {
        throw e;
      }
      String again =
          placement.size() > 1 ? "\n(alone, or under " + placement.starter() + " again)" : "";
      throw new Failure(
              Failure.Kind.STOPPED, 0, e.getMessage() + "\nTo go on: " + resumeCommand() + again)
          .toException(placement.rank() > 0, e);
    } finally {
      if (!resumable && placement.rank() == 0) {
        dataService.atEnd(command.commandLine().getErr()::println);
      }
    }
  }

  /** Empty for a job whose processes are all alike, and that no platform lists. */
  private Optional<Roles> roles(Variables variables) {
    return RankMain.isLaunched() && extras.count() > 0
        ? Optional.of(
            extras.roles(
                variables.count(Variables.RANK, 0),
                variables.count(Variables.WORLD_SIZE, 1),
                roleFlags.evaluation()))
        : roleFlags.roles(variables);
  }

  private Path meetingFolder() {
    return out != null ? out : RunFolder.RUNS;
  }

  private void beRank(TrainingRun run, Participation part) {
    try (Progress progress =
        new Progress(command.commandLine().getErr(), part.placement().rank(), !part.trains())) {
      try {
        part.perform(
                run,
                progress,
                run.hasCheckpoints() && main().ownsProcess ? new Shield() : new Listener() {})
            .ifPresent(
                done -> progress.println("the model is in " + done.resolve(ModelFiles.WEIGHTS)));
      } catch (LockstepException e) {
        progress.log(String.valueOf(e.getMessage()));
        throw e;
      } finally {
        folder = progress.folder();
      }
    }
  }

  private void startRanks(Plan plan, TrainingRun run, TrainingRun.Request request) {
    Require.that(
        Files.isRegularFile(job),
        "every process reads the job, so " + job + " must be a regular file");
    Program.Cast cast = extras.cast(plan, run, roleFlags.evaluation());
    if (launch.restarts()) {
      run.requireCheckpoints("restarting");
    }
    Path runFolder = run.folder();
    folder = runFolder;
    Path saved = run.checkpointsOf(runFolder);
    Path stopFile = runFolder.resolve(RunFolder.STOP_FILE);
    Program program =
        Launching.command(
            run.files(),
            saved.startsWith(runFolder) ? List.of(runFolder) : List.of(runFolder, saved),
            paths -> rankArguments(request, paths.of(job), paths.of(runFolder), paths.of(saved)),
            cast);
    Console console;
    // The console's hold on the logs keeps other launchers out while rank 0 has yet to take the
    // folder.
    try (RunFolder checked = run.claim(runFolder)) {
      console = new Console(runFolder.resolve(RunFolder.LOGS));
    }
    try (console) {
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

  private List<String> rankArguments(
      TrainingRun.Request request, String jobFile, String runFolder, String saved) {
    List<String> words =
        new ArrayList<>(List.of("train", "--out=" + runFolder, "--checkpoint-dir=" + saved));
    request.overrides().forEach(change -> words.add("--set=" + change));
    Stream.ofNullable(request.deadline()).forEach(time -> words.add("--deadline=" + time));
    words.addAll(extras.arguments());
    words.addAll(dataService.arguments());
    words.add("--eval_method=" + Setting.spell(request.evaluation()));
    words.addAll(overwrite ? List.of("--overwrite") : List.of());
    words.addAll(resume ? List.of("--resume") : List.of());
    words.addAll(main().verbose ? List.of("--verbose") : List.of());
    words.addAll(List.of("--", jobFile));
    return words;
  }

  private List<String> changes() {
    List<String> changes = new ArrayList<>(overrides);
    if (!roleFlags.strategy().isEmpty()) {
      changes.add("cluster.strategy=" + Json.MAPPER.valueToTree(roleFlags.strategy()));
    }
    if (replicas != null) {
      changes.add("cluster.replicas=" + Require.positive("--replicas", replicas.intValue()));
    }
    if (threads != null) {
      changes.add("cluster.threads=" + Require.positive("--threads", threads.intValue()));
    }
    return changes;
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
