package dev.lockstep.jobs.internal.lake;

import dev.lockstep.LockstepException;
import java.nio.file.Path;
import java.util.List;
import java.util.ServiceLoader;

/** Replays a Delta table's log. Found through {@link ServiceLoader}, once there is such a table. */
public interface TableLog {
  /** The name of the log's folder. */
  String FOLDER = "_delta_log";

  /** The table in the folder {@code root}, at its latest version. */
  Snapshot read(Path root);

  /**
   * A table at one version.
   *
   * @param parts the live ones, in any order
   * @param logFiles all that was read to find them
   */
  record Snapshot(List<Part> parts, List<Path> logFiles) {}

  static TableLog load() {
    return ServiceLoader.load(TableLog.class, TableLog.class.getClassLoader())
        .findFirst()
        .orElseThrow(
            () -> new LockstepException("reading files needs lockstep-files on the class path"));
  }
}
