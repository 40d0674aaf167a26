package dev.lockstep.jobs.internal.folder;

import dev.lockstep.BadInputException;
import dev.lockstep.cluster.internal.Variables;
import dev.lockstep.comm.internal.Recovery;
import dev.lockstep.internal.Disk;
import dev.lockstep.internal.FolderLock;
import dev.lockstep.internal.Notice;
import dev.lockstep.internal.Require;
import dev.lockstep.jobs.internal.report.Recorder;
import dev.lockstep.jobs.internal.settings.CheckpointedJob;
import dev.lockstep.launch.internal.RankMain;
import dev.lockstep.model.internal.files.ModelFiles;
import dev.lockstep.train.internal.checkpoint.CheckpointFolder;
import java.io.IOException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDateTime;
import java.time.ZoneId;
import java.time.format.DateTimeFormatter;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The folder that a run writes. One run holds it at a time, and what it holds is safe. */
public final class RunFolder implements Recovery.Kept {
  public static final String LOGS = "logs";
  public static final String STOP_FILE = "STOP";
  public static final Path RUNS = Path.of("runs");
  public static final String CHECKPOINTS = "checkpoints";

  public static final String EVALUATIONS = "evaluation.jsonl";
  public static final String FOLDS = "folds.json";
  public static final String STUDY = "study.json";
  public static final String VALIDATION = "validation.safetensors";

  public static final String TRIALS = "trials.csv";
  public static final String BEST_JOB = "best-job.yaml";
  private static final List<String> RECORDS =
      List.of(
          HistoryFile.NAME,
          EVALUATIONS,
          FOLDS,
          Recorder.PAGE,
          Recorder.TRACE,
          STUDY,
          VALIDATION,
          TRIALS,
          BEST_JOB,
          STOP_FILE);

  /** What a run may do with what it finds. */
  public record Intent(boolean overwrite, boolean resume, boolean restarted) {}

  private final FolderRun run;
  private final Path folder;
  private final Path checkpoints;
  private final Intent intent;
  private final Duration patience;
  private final Replacement replacement;

  /** A launcher settles what becomes of the earlier run, since its ranks may see only a copy. */
  private final boolean decides = !RankMain.isLaunched();

  /** Whether this job has begun to overwrite the folder before, and came to no checkpoint. */
  private final boolean restarts;

  private final boolean overwrites;
  private @Nullable CheckpointedJob job;
  private @Nullable FolderLock lock;
  private boolean claimed;
  private boolean afresh;

  /** Touches nothing yet. */
  public RunFolder(FolderRun run, Path folder) {
    this.run = run;
    this.folder = folder;
    checkpoints = run.checkpointsOf(folder);
    intent = run.request.intent();
    // This process's own variables may know of no restart, if its node is new.
    patience =
        Variables.ofProcess()
            .with(Variables.RESTARTS, intent.restarted() ? "1" : "0")
            .lockPatience();
    replacement = new Replacement(folder, checkpoints, patience);
    restarts = decides && intent.resume() && replacement.isPendingFor(this::job);
    overwrites = intent.overwrite() || restarts;
  }

  /** Whether this run was told to overwrite the folder, now or when it was first started. */
  public boolean overwrites() {
    return overwrites;
  }

  /** What this run's checkpoints say of it, before anything is fitted. */
  public synchronized CheckpointedJob job() {
    if (job == null) {
      job = run.describe(folder);
    }
    return job;
  }

  /** Whether there is anything yet that a claim could fail on, or protect. */
  public boolean exists() {
    return Files.exists(folder) || Files.exists(checkpoints);
  }

  /** Whether this run goes on from the checkpoints that are there. */
  public boolean resumes() {
    return claimed ? !afresh : mayResume() && foreignness().isEmpty();
  }

  /** Takes the folder if this run may use it, unless it has it already. */
  public void claim(Consumer<Notice> notes) {
    if (claimed) {
      return;
    }
    Require.that(
        !Files.exists(folder) || Files.isDirectory(folder),
        folder + " is a file; --out takes a folder");
    Disk.createFolder(folder);
    lock = FolderLock.claim(folder, patience);
    if (decides && Files.isDirectory(folder.resolve(LOGS))) {
      // A launcher holds the logs, also while its rank 0 is restarting or on another host.
      FolderLock.claim(folder.resolve(LOGS), Duration.ZERO).close();
    }
    if (decides && replacement.hasNewModel()) {
      replacement.complete();
    } else if (decides && !overwrites) {
      replacement.undo(run.records(folder));
      requireNoOtherJobUnderWay();
    }
    requireUsable();
    Optional<String> foreignness = mayResume() ? foreignness() : Optional.empty();
    afresh = !mayResume() || foreignness.isPresent();
    if (foreignness.isPresent()) {
      String news = "the checkpoints in %s are another job's, and --overwrite replaces them: %s";
      notes.accept(Notice.info(news.formatted(checkpoints, foreignness.get())));
    }
    claimed = true;
    Disk.deleteDrafts(folder);
    if (Files.isDirectory(checkpoints)) {
      Disk.deleteDrafts(checkpoints);
    }
    if (decides && afresh && overwrites && replacement.isNeeded()) {
      replacement.announce(job());
    }
  }

  /**
   * In place of {@link #claim} and {@link #begin}, for a rank that has become rank 0 in the middle
   * of the run. With {@code evicts}, the one before it may still be there.
   */
  void takeOver(boolean evicts, RunMark mark, Consumer<Notice> notes) {
    Disk.createFolder(folder);
    if (evicts) {
      FolderLock.evict(folder);
    }
    lock = FolderLock.claim(folder, patience);
    claimed = true;
    Disk.deleteDrafts(folder);
    if (decides && !mark.isIn(folder)) {
      Stream<Path> named =
          Stream.concat(ModelFiles.NAMES.stream(), Stream.of(HistoryFile.NAME))
              .map(folder::resolve);
      setAside(folder, Stream.concat(named, run.records(folder).stream()).toList(), notes);
    }
    if (decides && !mark.isIn(checkpoints)) {
      setAside(checkpoints, CheckpointFolder.checkpointsUnder(checkpoints), notes);
    }
    leave(mark);
  }

  /** So that a rank which takes over can tell whether it sees these very folders. */
  void leave(RunMark mark) {
    if (decides) {
      mark.leaveIn(folder);
      if (run.hasCheckpoints()) {
        mark.leaveIn(checkpoints);
      }
    }
  }

  /** Nobody has been asked about an earlier run on this host, so it is neither used nor lost. */
  private void setAside(Path from, List<Path> files, Consumer<Notice> notes) {
    List<Path> inputs = run.files();
    List<Path> found =
        files.stream()
            .filter(Files::exists)
            .filter(file -> inputWithin(List.of(file), inputs).isEmpty())
            .distinct()
            .toList();
    if (!found.isEmpty()) {
      Path aside = from.resolve("earlier-" + Instant.now().getEpochSecond());
      Disk.writing(aside, () -> Replacement.move(found, from, aside));
      notes.accept(
          Notice.warning(from + " on this host held an earlier run, which is now in " + aside));
    }
  }

  /** Throws if another rank has {@linkplain #takeOver taken over}. */
  void requireHeld() {
    Optional.ofNullable(lock).ifPresent(FolderLock::requireHeld);
  }

  /** For when training is about to start: moves away what would mislead this run. */
  public void begin(Consumer<Notice> notes) {
    claim(notes);
    if (decides && afresh && overwrites && replacement.isNeeded()) {
      replacement.begin(run.records(folder));
    } else if (decides && afresh && (overwrites || !intent.resume())) {
      // Just a resumed study keeps the simulations that it validates on.
      run.records(folder).forEach(Disk::deleteFolder);
    }
    if (!intent.restarted() && Files.isRegularFile(folder.resolve(STOP_FILE))) {
      Disk.deleteFolder(folder.resolve(STOP_FILE));
    }
  }

  /** For a launcher, whose rank 0 is to take the folder. */
  public void unlock() {
    if (lock != null) {
      lock.close();
      lock = null;
    }
  }

  /** For when the new model is saved. */
  public void complete() {
    if (decides) {
      replacement.complete();
    }
  }

  private boolean mayResume() {
    return intent.resume() && !CheckpointFolder.checkpointsUnder(checkpoints).isEmpty();
  }

  /** For a run that both overwrites and resumes, why the checkpoints are not its own. */
  private Optional<String> foreignness() {
    if (!decides || !overwrites) {
      return Optional.empty();
    } else if (restarts) {
      return Optional.of("this job was stopped before it had any");
    }
    Optional<CheckpointedJob> saved = CheckpointedJob.ofNewest(checkpoints);
    if (saved.isPresent()) {
      return job().differenceFrom(saved.get());
    }
    return ModelFiles.existIn(folder)
        ? Optional.of("they name no job, and lie beside a finished model")
        : Optional.empty();
  }

  /** The earlier job must not go on from the checkpoints of the one that is replacing it. */
  private void requireNoOtherJobUnderWay() {
    Optional<CheckpointedJob> earlier =
        intent.resume() ? replacement.earlierJob() : Optional.empty();
    if (earlier.isEmpty() || job().differenceFrom(earlier.get()).isPresent()) {
      return;
    }
    Optional<String> difference =
        CheckpointedJob.ofNewest(checkpoints).flatMap(job()::differenceFrom);
    if (difference.isPresent()) {
      throw new BadInputException(
          "the checkpoints in "
              + checkpoints
              + " are those of another job, which has begun to overwrite this one: "
              + difference.get()
              + ". Resume that job, or delete its step-* folders there to get this run back.");
    }
  }

  private void requireUsable() {
    List<Path> written = new ArrayList<>(run.records(folder));
    written.add(folder.resolve(HistoryFile.NAME));
    written.addAll(CheckpointFolder.checkpointsUnder(checkpoints));
    if (!ModelFiles.existIn(folder)) {
      written.add(folder.resolve(ModelFiles.SCRIPT));
    }
    Optional<Path> input = inputWithin(written, run.files());
    if (input.isPresent()) {
      throw new BadInputException(
          "the run would replace its own input " + input.get() + ". Choose another --out.");
    }
    if (!overwrites && !mayResume()) {
      Require.that(
          !ModelFiles.existIn(folder),
          folder
              + " already holds a model"
              + (intent.resume() ? ", and no checkpoint to resume from" : "")
              + ". Choose another --out, or replace it with --overwrite.");
      Require.that(
          CheckpointFolder.checkpointsUnder(checkpoints).isEmpty(),
          checkpoints
              + " holds the checkpoints of an earlier run. Go on from them with --resume, or start afresh with --overwrite.");
    }
  }

  /**
   * Whether {@code file} is part of the model in {@code folder}, by whatever paths they are given.
   */
  public static boolean isModelFile(Path file, Path folder) {
    return ModelFiles.NAMES.contains(String.valueOf(file.getFileName()))
        && Files.exists(folder)
        && realPath(file.toAbsolutePath().resolveSibling("")).equals(realPath(folder));
  }

  /** The first of the inputs that is, or lies under, one of these, however each is spelt. */
  private static Optional<Path> inputWithin(List<Path> written, List<Path> inputs) {
    List<Path> real = written.stream().filter(Files::exists).map(RunFolder::realPath).toList();
    return inputs.stream()
        .filter(Files::isRegularFile)
        .filter(input -> real.stream().anyMatch(realPath(input)::startsWith))
        .findFirst();
  }

  private static Path realPath(Path path) {
    return Disk.reading(path, path::toRealPath);
  }

  /** Whether an absolute path is one that a saved model, a checkpoint or a run's record has. */
  public static boolean owns(Path file) {
    Path folder = file.resolveSibling("");
    String name = String.valueOf(file.getFileName());
    return CheckpointFolder.isName(String.valueOf(folder.getFileName()))
        || ((ModelFiles.NAMES.contains(name) || RECORDS.contains(name))
            && (ModelFiles.existIn(folder) || Files.isDirectory(folder.resolve(CHECKPOINTS))));
  }

  /** What a search has left in a run folder. */
  public static List<Path> searchFilesIn(Path folder) {
    return Stream.of(TRIALS, BEST_JOB).map(folder::resolve).filter(Files::exists).toList();
  }

  /** Makes a folder under {@code runs} that no other run has, with the time after its name. */
  public static Path fresh(String stem) {
    Disk.createFolder(RUNS);
    DateTimeFormatter time = DateTimeFormatter.ofPattern("yyyyMMdd-HHmmss", Locale.ROOT);
    String name = stem + "-" + LocalDateTime.now(ZoneId.systemDefault()).format(time);
    for (int attempt = 1; ; attempt++) {
      Path folder = RUNS.resolve(attempt == 1 ? name : name + "-" + attempt);
      try {
        return Files.createDirectory(folder);
      } catch (IOException e) {
        if (!(e instanceof FileAlreadyExistsException)) {
          throw Disk.cannotWrite(folder, e);
        }
      }
    }
  }

  @Override
  public void close() {
    try {
      if (claimed && decides && (lock == null || !lock.isSuperseded())) {
        replacement.undo(run.records(folder));
      }
    } finally {
      unlock();
    }
  }
}
