package dev.lockstep.jobs.internal;

import dev.lockstep.cluster.internal.Variables;
import dev.lockstep.internal.Disk;
import dev.lockstep.internal.FolderLock;
import dev.lockstep.internal.Require;
import dev.lockstep.jobs.internal.report.Recorder;
import dev.lockstep.launch.internal.RankMain;
import dev.lockstep.model.internal.ModelFiles;
import dev.lockstep.train.internal.CheckpointFolder;
import java.io.IOException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.LocalDateTime;
import java.time.format.DateTimeFormatter;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** The folder that a run writes. One run holds it at a time, and what it holds is safe. */
public final class RunFolder implements AutoCloseable {
  public static final String LOGS = "logs";
  public static final String STOP_FILE = "STOP";
  public static final Path RUNS = Path.of("runs");
  static final String CHECKPOINTS = "checkpoints";

  public static final String STUDY = "study.json";
  public static final String VALIDATION = "validation.safetensors";

  private static final List<String> RECORDS =
      List.of(
          HistoryFile.NAME,
          Evaluator.RECORD,
          Recorder.PAGE,
          Recorder.TRACE,
          STUDY,
          VALIDATION,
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

  private final boolean overwrites;
  private @Nullable FolderLock lock;
  private boolean claimed;
  private boolean afresh;

  /** Touches nothing yet. */
  RunFolder(FolderRun run, Path folder) {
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
    overwrites =
        intent.overwrite() || (intent.resume() && replacement.isPendingFor(run.resolved()));
  }

  /** Whether this run was told to overwrite the folder, now or when it was first started. */
  public boolean overwrites() {
    return overwrites;
  }

  /** Whether there is anything yet that a claim could fail on, or protect. */
  boolean exists() {
    return Files.exists(folder) || Files.exists(checkpoints);
  }

  /** Whether this run goes on from the checkpoints that are there. */
  boolean resumes() {
    return claimed ? !afresh : mayResume() && foreignness().isEmpty();
  }

  /** Takes the folder if this run may use it, unless it has it already. */
  void claim(Consumer<String> notes) {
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
    if (decides && !overwrites) {
      replacement.undo(run.records(folder));
    }
    requireUsable();
    Optional<String> foreignness = mayResume() ? foreignness() : Optional.empty();
    afresh = !mayResume() || foreignness.isPresent();
    foreignness.ifPresent(
        why ->
            notes.accept(
                "the checkpoints in "
                    + checkpoints
                    + " are another job's, and --overwrite replaces them: "
                    + why));
    claimed = true;
    Disk.deleteDrafts(folder);
    if (Files.isDirectory(checkpoints)) {
      Disk.deleteDrafts(checkpoints);
    }
    try {
      ModelFiles.settle(folder);
    } catch (IOException e) {
      throw Disk.cannotWrite(folder, e);
    }
    if (decides && afresh && overwrites) {
      replacement.announce(run.resolved());
    }
  }

  /** For when training is about to start: moves away what would mislead this run. */
  public void begin(Consumer<String> notes) {
    claim(notes);
    // A study that is resumed before its first checkpoint keeps the simulations that it validates
    // on.
    if (decides && afresh && (overwrites || !intent.resume())) {
      replacement.begin(run.records(folder));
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
    return intent.resume() && !CheckpointFolder.checkpointsIn(checkpoints).isEmpty();
  }

  /** For a run that both overwrites and resumes, why the checkpoints are not its own. */
  private Optional<String> foreignness() {
    if (!decides || !overwrites) {
      return Optional.empty();
    }
    Optional<CheckpointedJob> saved = CheckpointedJob.ofNewest(checkpoints);
    if (saved.isPresent()) {
      return run.checkpointed(folder).differenceFrom(saved.get());
    }
    return ModelFiles.existIn(folder)
        ? Optional.of("they name no job, and lie beside a finished model")
        : Optional.empty();
  }

  private void requireUsable() {
    for (Path input : run.files()) {
      String name = String.valueOf(input.getFileName());
      boolean written =
          name.equals(HistoryFile.NAME)
              || run.records(folder).contains(folder.resolve(name))
              || (name.equals(ModelFiles.SCRIPT) && !ModelFiles.existIn(folder));
      Require.that(
          !written || !holds(folder, input),
          "the run would write over its own input " + input + ". Choose another --out.");
    }
    if (!overwrites && !mayResume()) {
      Require.that(
          !ModelFiles.existIn(folder),
          folder
              + " already holds a model"
              + (intent.resume() ? ", and no checkpoint to resume from" : "")
              + ". Choose another --out, or replace it with --overwrite.");
      Require.that(
          CheckpointFolder.checkpointsIn(checkpoints).isEmpty(),
          checkpoints
              + " holds the checkpoints of an earlier run. Go on from them with --resume, or start afresh with --overwrite.");
    }
  }

  /** Whether {@code file} lies right in {@code folder}, by whatever paths they are given. */
  static boolean holds(Path folder, Path file) {
    try {
      return Files.exists(folder)
          && Files.isSameFile(folder, file.toAbsolutePath().resolveSibling(""));
    } catch (IOException e) {
      throw Disk.cannotRead(file, e);
    }
  }

  /** Whether an absolute path is one that a saved model, a checkpoint or a run's record has. */
  static boolean owns(Path file) {
    Path folder = file.resolveSibling("");
    String name = String.valueOf(file.getFileName());
    return CheckpointFolder.isName(String.valueOf(folder.getFileName()))
        || ((ModelFiles.NAMES.contains(name) || RECORDS.contains(name))
            && (ModelFiles.existIn(folder) || Files.isDirectory(folder.resolve(CHECKPOINTS))));
  }

  /** Makes a folder under {@code runs} that no other run has, with the time after its name. */
  public static Path fresh(String stem) {
    Disk.createFolder(RUNS);
    String name =
        stem
            + "-"
            + LocalDateTime.now(java.time.ZoneId.systemDefault())
                .format(DateTimeFormatter.ofPattern("yyyyMMdd-HHmmss", Locale.ROOT));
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
      if (claimed && decides) {
        replacement.undo(run.records(folder));
      }
    } finally {
      unlock();
    }
  }
}
