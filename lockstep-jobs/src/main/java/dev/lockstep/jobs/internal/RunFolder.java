package dev.lockstep.jobs.internal;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.BadInputException;
import dev.lockstep.internal.Disk;
import dev.lockstep.internal.FolderLock;
import dev.lockstep.internal.Json;
import dev.lockstep.internal.Require;
import dev.lockstep.model.internal.ModelFiles;
import dev.lockstep.train.Listener;
import dev.lockstep.train.Report;
import dev.lockstep.train.Training;
import java.io.IOException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.time.LocalDateTime;
import java.time.format.DateTimeFormatter;
import java.util.Locale;

/** The folder that a run writes. One run holds it at a time, and a model in it is safe. */
final class RunFolder implements Listener, AutoCloseable {
  private static final String HISTORY = "history.jsonl";

  private final Path folder;
  private final FolderLock lock;

  private RunFolder(Path folder, FolderLock lock) {
    this.folder = folder;
    this.lock = lock;
  }

  /** Fails now if {@link #open} would, so that nobody waits for the data first. */
  static void requireUsable(Path folder, boolean overwrite) {
    Require.that(
        !Files.exists(folder) || Files.isDirectory(folder),
        folder + " is a file; --out takes a folder");
    Require.that(
        overwrite || !ModelFiles.existIn(folder),
        folder + " already holds a model. Choose another --out, or replace it with --overwrite.");
  }

  static RunFolder open(Path folder, boolean overwrite) {
    Disk.createFolder(folder);
    FolderLock lock =
        FolderLock.attempt(folder)
            .orElseThrow(() -> new BadInputException("another job is using " + folder));
    try {
      requireUsable(folder, overwrite);
      return new RunFolder(folder, lock);
    } catch (BadInputException e) {
      lock.close();
      throw e;
    }
  }

  /** Makes a folder under {@code runs} that no other run has, named for the job and the time. */
  static Path fresh(Path job) {
    Path runs = Path.of("runs");
    Disk.createFolder(runs);
    String time =
        LocalDateTime.now(java.time.ZoneId.systemDefault())
            .format(DateTimeFormatter.ofPattern("yyyyMMdd-HHmmss", Locale.ROOT));
    String name = String.valueOf(job.getFileName()).replaceFirst("\\.[^.]*$", "") + "-" + time;
    for (int attempt = 1; ; attempt++) {
      Path folder = runs.resolve(attempt == 1 ? name : name + "-" + attempt);
      try {
        return Files.createDirectory(folder);
      } catch (IOException e) {
        if (!(e instanceof FileAlreadyExistsException)) {
          throw Disk.cannotWrite(folder, e);
        }
      }
    }
  }

  Path path() {
    return folder;
  }

  /** The first line replaces an older history, so a run that fails before then leaves it alone. */
  @Override
  public void afterEpoch(Training training, Report epoch) {
    ObjectNode line =
        Json.object()
            .put("epoch", epoch.epoch())
            .put("step", epoch.step())
            .put("rows", epoch.rows())
            .put("procs", 1)
            .put("replicas", training.layout().replicas())
            .put("seconds", epoch.seconds());
    Json.putNumbers(line, epoch.metrics());
    Path file = folder.resolve(HISTORY);
    try {
      Files.writeString(
          file,
          line + "\n",
          StandardOpenOption.CREATE,
          epoch.epoch() == 1 ? StandardOpenOption.TRUNCATE_EXISTING : StandardOpenOption.APPEND);
    } catch (IOException e) {
      throw Disk.cannotWrite(file, e);
    }
  }

  @Override
  public void close() {
    lock.close();
  }
}
