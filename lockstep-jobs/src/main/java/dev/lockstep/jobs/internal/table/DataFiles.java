package dev.lockstep.jobs.internal.table;

import dev.lockstep.BadInputException;
import dev.lockstep.internal.PathMapping;
import dev.lockstep.internal.Spelling;
import dev.lockstep.jobs.internal.lake.Listing;
import dev.lockstep.jobs.internal.lake.Selection;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.util.List;

/** Finds the files that a path, a folder or a glob stands for. */
public final class DataFiles {
  private DataFiles() {}

  /**
   * A path in a job: relative to the job's folder, or to the home folder after {@code ~/}. On a
   * host that the launcher has sent the job to, all lie under its mirror.
   */
  public static Path resolve(Path folder, String path) {
    try {
      return PathMapping.of(
          path.startsWith("~/")
              ? Path.of(PathMapping.home(), path.substring(2))
              : folder.resolve(path));
    } catch (InvalidPathException e) {
      throw new BadInputException(Spelling.quote(path) + " is not a path: " + e.getReason(), e);
    }
  }

  /** Whether a path stands for pictures. False if it stands for nothing. */
  public static boolean holdsPictures(Path path) {
    try {
      return !Selection.of(path).pictures().isEmpty();
    } catch (BadInputException reportedLater) {
      return false;
    }
  }

  /** Whether a folder has pictures in subfolders. */
  public static boolean holdsClasses(Path folder) {
    return holdsPictures(folder)
        && Selection.of(folder).pictures().stream()
            .anyMatch(file -> folder.relativize(file).getNameCount() > 1);
  }

  /** As {@link Table#files}, for a caller that will not read them itself. */
  public static List<Path> find(Path path) {
    return Listing.of(Selection.of(path)).files();
  }
}
