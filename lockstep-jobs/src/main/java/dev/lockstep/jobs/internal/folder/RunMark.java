package dev.lockstep.jobs.internal.folder;

import dev.lockstep.internal.Disk;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.UUID;

/**
 * Tells the folders that a run has written from others of the same path, as on a host that shares
 * no disk with the first rank 0.
 */
record RunMark(String id) {
  private static final String FILE = ".lockstep-run";

  static RunMark random() {
    return new RunMark(UUID.randomUUID().toString());
  }

  void leaveIn(Path folder) {
    Disk.createFolder(folder);
    Disk.publish(folder.resolve(FILE), draft -> Files.writeString(draft, id));
  }

  boolean isIn(Path folder) {
    Path file = folder.resolve(FILE);
    return Files.exists(file) && Disk.reading(file, () -> Files.readString(file)).equals(id);
  }
}
