package dev.lockstep.jobs.internal.folder;

import dev.lockstep.internal.Disk;
import dev.lockstep.jobs.internal.settings.CheckpointedJob;
import dev.lockstep.model.internal.files.ModelFiles;
import dev.lockstep.train.internal.checkpoint.CheckpointFolder;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.stream.Stream;

/**
 * Keeps an earlier run's checkpoints and records aside while a new run uses its folder. They are
 * deleted once the new model is saved, and put back if the new run leaves no checkpoint. Each step
 * may be cut short anywhere, and taken again. The caller holds the run folder.
 */
final class Replacement {
  private static final String RECORDS = ".replaced-run";
  private static final String CHECKPOINTS = ".replaced-checkpoints";

  /** Holds the job that was told to overwrite the folder. */
  private static final String ANNOUNCEMENT = ".by";

  /**
   * Exists once all of the earlier run is aside, so that what is in place is the new one's. It
   * holds the checksum of the earlier model.
   */
  private static final String ASIDE = ".aside";

  private final Path folder;
  private final Path checkpoints;
  private final Path records;
  private final Duration patience;

  /** {@code patience} is how long to wait for another run to let go of the checkpoints. */
  Replacement(Path folder, Path checkpoints, Duration patience) {
    this.folder = folder;
    this.checkpoints = checkpoints;
    this.patience = patience;
    records = folder.resolve(RECORDS);
  }

  /** Notes which job is to replace the earlier run. Nothing moves yet. */
  void announce(CheckpointedJob job) {
    Disk.createFolder(records);
    Disk.publish(
        records.resolve(ANNOUNCEMENT), draft -> Files.writeString(draft, job.toJson().toString()));
  }

  /** Whether the folder has a model or checkpoints to lose, in place or aside. */
  boolean isNeeded() {
    return ModelFiles.existIn(folder)
        || !CheckpointFolder.checkpointsUnder(checkpoints).isEmpty()
        || Files.exists(records);
  }

  /** Whether this job was announced, and has neither a checkpoint nor a model of its own yet. */
  boolean isPendingFor(Supplier<CheckpointedJob> job) {
    Path file = records.resolve(ANNOUNCEMENT);
    return Files.exists(file)
        && !hasNewCheckpoints()
        && !hasNewModel()
        && job.get().differenceFrom(CheckpointedJob.parse(read(file), file.toString())).isEmpty();
  }

  /** The job of the checkpoints that are aside. */
  Optional<CheckpointedJob> earlierJob() {
    return CheckpointedJob.ofNewest(checkpoints.resolve(CHECKPOINTS));
  }

  /** Whether the new model has been saved, so that only {@link #complete} is left. */
  boolean hasNewModel() {
    return Files.exists(records.resolve(ASIDE))
        && !read(records.resolve(ASIDE)).equals(modelChecksum());
  }

  /**
   * Clears the way. Only the oldest run is kept, being the saved model's: what an unfinished
   * replacement has left is deleted.
   *
   * @param files the records in the run folder
   */
  void begin(List<Path> files) {
    boolean again = Files.exists(records.resolve(ASIDE));
    try {
      if (!CheckpointFolder.checkpointsUnder(checkpoints).isEmpty()) {
        try (CheckpointFolder held = new CheckpointFolder(checkpoints, patience)) {
          if (again) {
            held.clear();
          }
          Path aside = checkpoints.resolve(CHECKPOINTS);
          move(CheckpointFolder.checkpointsUnder(checkpoints), checkpoints, aside);
        }
      }
      if (again) {
        files.forEach(Disk::deleteFolder);
      } else {
        move(files, folder, records);
        Files.createDirectories(records);
        // The saved model keeps its history until the new run has a line to write.
        Path history = folder.resolve(HistoryFile.NAME);
        if (Files.isRegularFile(history)) {
          Disk.publish(
              records.resolve(HistoryFile.NAME),
              draft -> Files.copy(history, draft, StandardCopyOption.COPY_ATTRIBUTES));
        }
        Disk.publish(records.resolve(ASIDE), draft -> Files.writeString(draft, modelChecksum()));
        Disk.syncFolder(records);
      }
    } catch (IOException e) {
      throw Disk.cannotWrite(folder, e);
    }
  }

  /**
   * Puts the earlier run back, unless the new one has a model, or a checkpoint to go on from.
   *
   * @param files the records that are in the run folder now
   */
  void undo(List<Path> files) {
    if (!Files.isDirectory(records) || hasNewCheckpoints() || hasNewModel()) {
      return;
    }
    try {
      if (Files.exists(records.resolve(ASIDE))) {
        files.forEach(Disk::deleteFolder);
        Files.delete(records.resolve(ASIDE));
      }
      Files.deleteIfExists(records.resolve(ANNOUNCEMENT));
      Path old = checkpoints.resolve(CHECKPOINTS);
      move(CheckpointFolder.checkpointsUnder(old), old, checkpoints);
      Disk.deleteFolder(old);
      Disk.deleteDrafts(records);
      try (Stream<Path> kept = Files.walk(records)) {
        move(kept.filter(Files::isRegularFile).toList(), records, folder);
      }
      Disk.deleteFolder(records);
    } catch (IOException e) {
      throw Disk.cannotWrite(folder, e);
    }
  }

  /**
   * Deletes the earlier run. Each part is renamed first, so that no half of it is ever put back.
   */
  void complete() {
    for (Path old : List.of(checkpoints.resolve(CHECKPOINTS), records)) {
      try {
        if (Files.exists(old)) {
          passOnAccess(old);

          Disk.withDrafts(
              old.resolveSibling(""), bin -> Files.move(old, bin.resolve(old.getFileName())));
        }
      } catch (IOException e) {
        throw Disk.cannotWrite(old, e);
      }
    }
  }

  private boolean hasNewCheckpoints() {
    return Files.exists(records.resolve(ASIDE))
        && !CheckpointFolder.checkpointsUnder(checkpoints).isEmpty();
  }

  /** Each path gets the place under {@code to} that it has under {@code from}. */
  static void move(List<Path> paths, Path from, Path to) throws IOException {
    for (Path path : paths) {
      Path target = to.resolve(from.relativize(path));
      Files.createDirectories(target.resolveSibling(""));
      Files.move(path, target, StandardCopyOption.REPLACE_EXISTING);
    }
    Disk.syncFolder(to);
  }

  /** Each new record becomes as private as the one that it replaces. */
  private void passOnAccess(Path aside) throws IOException {
    try (Stream<Path> all = Files.walk(aside)) {
      for (Path old : all.filter(Files::isRegularFile).toList()) {
        Path twin = aside.resolveSibling(aside.relativize(old));
        if (Files.isRegularFile(twin)) {
          Disk.accessOf(old).writeTo(twin);
        }
      }
    }
  }

  private String modelChecksum() {
    return Disk.checksum(
        Stream.of(folder.resolve(ModelFiles.DESCRIPTION)).filter(Files::exists).toList());
  }

  private static String read(Path file) {
    return Disk.reading(file, () -> Files.readString(file));
  }
}
