package dev.lockstep.jobs.internal.table;

import static java.util.Objects.requireNonNull;

import dev.lockstep.BadInputException;
import dev.lockstep.internal.Disk;
import dev.lockstep.internal.Mirror;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Spelling;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.nio.file.PathMatcher;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Finds the files that a path, a folder or a glob stands for. */
public final class DataFiles {
  private static final Pattern WILDCARD = Pattern.compile("[*?\\[{]");

  private DataFiles() {}

  /**
   * A path in a job: relative to the job's folder, or to the home folder after {@code ~/}. On a
   * host that the launcher has sent the job to, all lie under its mirror.
   */
  public static Path resolve(Path folder, String path) {
    try {
      return Mirror.of(
          path.startsWith("~/") ? Path.of(Mirror.home(), path.substring(2)) : folder.resolve(path));
    } catch (InvalidPathException e) {
      throw new BadInputException(Spelling.quote(path) + " is not a path: " + e.getReason(), e);
    }
  }

  /** In the order of their names. A file that exists is never taken for a glob. */
  public static List<Path> find(Path path) {
    if (Files.exists(path) && !Files.isDirectory(path)) {
      Require.that(
          Files.isRegularFile(path),
          path + " is not a regular file; data is read more than once, so save it first");
      return List.of(path);
    }
    Path base = path;
    while (base != null && !Files.isDirectory(base)) {
      base = base.getParent();
    }
    Path folder = base == null ? Path.of("") : base;
    String pattern = folder.equals(path) ? "**" : folder.relativize(path).toString();
    Require.that(WILDCARD.matcher(pattern).find(), "there is no file " + path);
    List<Path> files = matching(folder, pattern);
    Require.that(
        !files.isEmpty(),
        folder.equals(path)
            ? "the folder " + path + " holds no data file"
            : "no file matches " + path);
    return files;
  }

  private static List<Path> matching(Path folder, String pattern) {
    int depth = pattern.contains("**") ? Integer.MAX_VALUE : Path.of(pattern).getNameCount();
    try (Stream<Path> paths =
        Files.walk(folder, depth, java.nio.file.FileVisitOption.FOLLOW_LINKS)) {
      // As in a shell, "**/" also matches no folder at all.
      PathMatcher matcher =
          FileSystems.getDefault().getPathMatcher("glob:" + pattern.replace("**/", "{**/,}"));
      return paths
          .filter(Files::isRegularFile)
          .filter(
              file -> matcher.matches(folder.relativize(file)) && isData(folder.relativize(file)))
          .sorted()
          .toList();
    } catch (IOException e) {
      throw Disk.cannotRead(folder, e);
    } catch (UncheckedIOException e) {
      throw Disk.cannotRead(folder, requireNonNull(e.getCause()));
    } catch (java.util.regex.PatternSyntaxException e) {
      throw new BadInputException(
          Spelling.quote(pattern) + " is neither a file nor a valid glob", e);
    }
  }

  /** Spark and Hadoop leave markers and checksums, named with "_" or ".", beside their data. */
  private static boolean isData(Path relative) {
    for (Path part : relative) {
      if (part.toString().startsWith(".") || part.toString().startsWith("_")) {
        return false;
      }
    }
    return true;
  }
}
