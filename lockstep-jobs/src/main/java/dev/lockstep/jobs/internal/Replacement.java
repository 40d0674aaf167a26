package dev.lockstep.jobs.internal;

import com.fasterxml.jackson.databind.JsonNode;
import dev.lockstep.internal.Disk;
import dev.lockstep.internal.Json;
import dev.lockstep.train.internal.CheckpointFolder;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.time.Duration;
import java.util.List;
import java.util.TreeMap;
import java.util.stream.Stream;

/**
 * Keeps an earlier run's checkpoints and records aside while a new run uses its folder. They are
 * deleted once the new model is saved, and put back if the new run leaves no checkpoint. Each step
 * may be cut short anywhere, and taken again. The caller holds the run folder.
 */
final class Replacement {
  private static final String RECORDS = ".replaced-run";
  private static final String CHECKPOINTS = ".replaced-checkpoints";

  /** Holds the facts of the job that was told to overwrite the folder. */
  private static final String ANNOUNCEMENT = ".by";

  /** Exists once all of the earlier run is aside, so that what is in place is the new one's. */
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
  void announce(JsonNode job) {
    Disk.createFolder(records);
    Disk.publish(records.resolve(ANNOUNCEMENT), draft -> Files.writeString(draft, factsOf(job)));
  }

  /** Whether this job was announced, and has no checkpoint of its own yet. */
  boolean isPendingFor(JsonNode job) {
    Path file = records.resolve(ANNOUNCEMENT);
    try {
      return Files.exists(file)
          && !hasNewCheckpoints()
          && Files.readString(file).equals(factsOf(job));
    } catch (IOException e) {
      throw Disk.cannotRead(file, e);
    }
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
      if (!CheckpointFolder.checkpointsIn(checkpoints).isEmpty()) {
        try (CheckpointFolder held = new CheckpointFolder(checkpoints, patience)) {
          if (again) {
            held.clear();
          }
          move(
              CheckpointFolder.checkpointsIn(checkpoints),
              checkpoints,
              checkpoints.resolve(CHECKPOINTS));
        }
      }
      if (again) {
        files.forEach(Disk::deleteFolder);
      } else {
        move(files, folder, records);
        Files.createDirectories(records);
        // The saved model keeps its history until the new run has a line to write.
        if (Files.isRegularFile(folder.resolve(HistoryFile.NAME))) {
          Disk.publish(
              records.resolve(HistoryFile.NAME),
              draft -> Files.copy(folder.resolve(HistoryFile.NAME), draft));
        }
        Files.createFile(records.resolve(ASIDE));
        Disk.syncFolder(records);
      }
    } catch (IOException e) {
      throw Disk.cannotWrite(folder, e);
    }
  }

  /**
   * Puts the earlier run back, unless the new one has a checkpoint to go on from.
   *
   * @param files the records that are in the run folder now
   */
  void undo(List<Path> files) {
    if (!Files.isDirectory(records) || hasNewCheckpoints()) {
      return;
    }
    try {
      if (Files.exists(records.resolve(ASIDE))) {
        files.forEach(Disk::deleteFolder);
        Files.delete(records.resolve(ASIDE));
      }
      Files.deleteIfExists(records.resolve(ANNOUNCEMENT));
      Path old = checkpoints.resolve(CHECKPOINTS);
      move(CheckpointFolder.checkpointsIn(old), old, checkpoints);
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
        && !CheckpointFolder.checkpointsIn(checkpoints).isEmpty();
  }

  /** Each path gets the place under {@code to} that it has under {@code from}. */
  private static void move(List<Path> paths, Path from, Path to) throws IOException {
    for (Path path : paths) {
      Path target = to.resolve(from.relativize(path));
      Files.createDirectories(target.resolveSibling(""));
      Files.move(path, target, StandardCopyOption.REPLACE_EXISTING);
    }
    Disk.syncFolder(to);
  }

  private static String factsOf(JsonNode job) {
    return Json.MAPPER.valueToTree(new TreeMap<>(JobFacts.ofResult(job))).toString();
  }
}
