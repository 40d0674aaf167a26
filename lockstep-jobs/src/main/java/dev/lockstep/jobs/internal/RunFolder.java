package dev.lockstep.jobs.internal;

import dev.lockstep.LockstepException;
import dev.lockstep.cluster.internal.Variables;
import dev.lockstep.internal.Disk;
import dev.lockstep.internal.FolderLock;
import dev.lockstep.internal.Require;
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

/** The folder that a run writes. One run holds it at a time, and what it holds is safe. */
public final class RunFolder implements AutoCloseable {
  public static final String LOGS = "logs";
  public static final String STOP_FILE = "STOP";
  public static final Path RUNS = Path.of("runs");
  static final String CHECKPOINTS = "checkpoints";

  private static final List<String> RECORDS =
      List.of(
          HistoryFile.NAME,
          Evaluator.RECORD,
          "report.html",
          "trace.json",
          "study.json",
          "validation.safetensors",
          STOP_FILE);

  private final FolderLock lock;

  private RunFolder(FolderLock lock) {
    this.lock = lock;
  }

  /** What a run may do with what it finds. */
  public record Intent(boolean overwrite, boolean resume, boolean restarted) {}

  /** Fails now if {@link #open} would, so that nobody waits for the data first. */
  static void requireUsable(Path folder, Path checkpoints, Intent intent) {
    Require.that(
        !Files.exists(folder) || Files.isDirectory(folder),
        folder + " is a file; --out takes a folder");
    boolean saved = !CheckpointFolder.checkpointsIn(checkpoints).isEmpty();
    if (!intent.overwrite() && !(saved && intent.resume())) {
      Require.that(
          !ModelFiles.existIn(folder),
          folder
              + " already holds a model"
              + (intent.resume() ? ", and no checkpoint to resume from" : "")
              + ". Choose another --out, or replace it with --overwrite.");
      Require.that(
          !saved,
          checkpoints
              + " holds the checkpoints of an earlier run. Go on from them with --resume, or start afresh with --overwrite.");
    }
  }

  /**
   * Takes the folder, and clears what would mislead this run: an old stop file, or overwritten
   * checkpoints.
   */
  static RunFolder open(Path folder, Path checkpoints, Intent intent) {
    Disk.createFolder(folder);
    FolderLock lock = FolderLock.claim(folder, Variables.ofProcess().lockPatience());
    try {
      if (!RankMain.isLaunched() && Files.isDirectory(folder.resolve(LOGS))) {
        // A launcher holds the logs, also while its rank 0 is restarting or on another host.
        FolderLock.claim(folder.resolve(LOGS), Duration.ZERO).close();
      }
      requireUsable(folder, checkpoints, intent);
      if (!intent.resume() && !CheckpointFolder.checkpointsIn(checkpoints).isEmpty()) {
        try (CheckpointFolder old = new CheckpointFolder(checkpoints, Duration.ZERO)) {
          old.clear();
        }
      }
      if (!intent.resume()) {
        Evaluator.clear(folder);
      }
      Disk.deleteDrafts(folder);
      if (!intent.restarted() && Files.isRegularFile(folder.resolve(STOP_FILE))) {
        Disk.deleteFolder(folder.resolve(STOP_FILE));
      }
      return new RunFolder(lock);
    } catch (LockstepException e) {
      lock.close();
      throw e;
    }
  }

  /** Whether an absolute path is one that a saved model, a checkpoint or a run's record has. */
  static boolean owns(Path file) {
    Path folder = file.resolveSibling("");
    String name = String.valueOf(file.getFileName());
    return CheckpointFolder.isName(String.valueOf(folder.getFileName()))
        || (isOutput(name)
            && (ModelFiles.existIn(folder) || Files.isDirectory(folder.resolve(CHECKPOINTS))));
  }

  /** Whether a run writes a file of this name. */
  static boolean isOutput(String name) {
    return ModelFiles.NAMES.contains(name) || RECORDS.contains(name);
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
    lock.close();
  }
}
