package dev.lockstep.jobs.internal.lake;

import dev.lockstep.BadInputException;
import dev.lockstep.data.internal.PictureNames;
import dev.lockstep.internal.Disk;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Spelling;
import java.io.IOException;
import java.nio.file.FileSystems;
import java.nio.file.FileVisitOption;
import java.nio.file.FileVisitResult;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.PathMatcher;
import java.nio.file.SimpleFileVisitor;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import java.util.regex.PatternSyntaxException;

/**
 * The files that a path, a folder or a glob names, before any log has had its say.
 *
 * @param base the deepest folder that the path spells out
 * @param files in the order of their names
 * @param pictures those of them that are, if at least half are; else none
 */
public record Selection(
    Path path, Path base, PathMatcher belowBase, List<Path> files, List<Path> pictures) {
  private static final Pattern WILDCARD = Pattern.compile("[*?\\[{]");

  /** A file that exists is never taken for a glob. */
  public static Selection of(Path path) {
    if (Files.exists(path) && !Files.isDirectory(path)) {
      Require.that(
          Files.isRegularFile(path),
          path + " is not a regular file; data is read more than once, so save it first");
      return new Selection(
          path,
          path.resolveSibling(""),
          name -> name.equals(path.getFileName()),
          List.of(path),
          picturesAmong(List.of(path)));
    }
    Path existing = path;
    while (existing != null && !Files.isDirectory(existing)) {
      existing = existing.getParent();
    }
    Path base = existing == null ? Path.of("") : existing;
    String pattern = base.equals(path) ? "**" : base.relativize(path).toString();
    Require.that(WILDCARD.matcher(pattern).find(), "there is no file " + path);
    PathMatcher matcher = base.equals(path) ? name -> true : glob(pattern);
    int depth = pattern.contains("**") ? Integer.MAX_VALUE : Path.of(pattern).getNameCount();
    List<Path> files = walk(base, depth, matcher, Selection::isHidden);
    if (files.isEmpty() || !picturesAmong(files).isEmpty()) {
      // Cameras write names such as _DSC0001.JPG.
      List<Path> more =
          walk(base, depth, matcher, file -> nameOf(file).matches("(?s)\\..*|@eaDir"));
      files = picturesAmong(more).isEmpty() ? files : more;
    }
    Selection found = new Selection(path, base, matcher, files, picturesAmong(files));
    // A clone of a Delta table may have a log and no file of its own.
    if (found.files.isEmpty() && !(found.isFolder() && TableLayout.of(base) == TableLayout.DELTA)) {
      throw found.holdsNoData();
    }
    return found;
  }

  private static List<Path> picturesAmong(List<Path> files) {
    List<Path> pictures =
        files.stream().filter(file -> PictureNames.isNamedAsOne(nameOf(file))).toList();
    boolean most =
        !pictures.isEmpty()
            && 2L * pictures.size() >= files.stream().filter(ListingBuilder::mayBeData).count();
    return most ? pictures : List.of();
  }

  boolean isFolder() {
    return path.equals(base);
  }

  boolean isOneFile() {
    return files.equals(List.of(path));
  }

  /** Whether the path names this file, which need not exist. */
  boolean matches(Path file) {
    return belowBase.matches(base.relativize(file));
  }

  BadInputException holdsNoData() {
    return new BadInputException(
        isFolder() ? "the folder " + path + " holds no data file" : "no file matches " + path);
  }

  private static PathMatcher glob(String pattern) {
    try {
      // As in a shell, "**/" also matches no folder at all.
      return FileSystems.getDefault().getPathMatcher("glob:" + pattern.replace("**/", "{**/,}"));
    } catch (PatternSyntaxException e) {
      throw new BadInputException(
          Spelling.quote(pattern) + " is neither a file nor a valid glob", e);
    }
  }

  private static List<Path> walk(
      Path base, int depth, PathMatcher matcher, Predicate<Path> hidden) {
    List<Path> files = new ArrayList<>();
    SimpleFileVisitor<Path> visitor =
        new SimpleFileVisitor<>() {
          @Override
          public FileVisitResult preVisitDirectory(Path folder, BasicFileAttributes attributes) {
            boolean skipped = !folder.equals(base) && isPassedOver(folder, hidden);
            return skipped ? FileVisitResult.SKIP_SUBTREE : FileVisitResult.CONTINUE;
          }

          @Override
          public FileVisitResult visitFile(Path file, BasicFileAttributes attributes) {
            if (attributes.isRegularFile()
                && !hidden.test(file)
                && matcher.matches(base.relativize(file))) {
              files.add(file);
            }
            return FileVisitResult.CONTINUE;
          }

          @Override
          public FileVisitResult visitFileFailed(Path file, IOException e) throws IOException {
            return isPassedOver(file, hidden.or(Selection::isHidden))
                ? FileVisitResult.CONTINUE
                : super.visitFileFailed(file, e);
          }
        };
    try {
      Files.walkFileTree(base, Set.of(FileVisitOption.FOLLOW_LINKS), depth, visitor);
    } catch (IOException e) {
      throw Disk.cannotRead(base, e);
    }
    return files.stream().sorted().toList();
  }

  private static boolean isPassedOver(Path folder, Predicate<Path> hidden) {
    return hidden.test(folder) && !PartitionColumns.isPartition(folder);
  }

  /** Spark and Hadoop leave markers, checksums and drafts, named with "_" or ".", beside data. */
  static boolean isHidden(Path path) {
    String name = nameOf(path);
    return name.startsWith(".") || name.startsWith("_");
  }

  static String nameOf(Path path) {
    return String.valueOf(path.getFileName());
  }
}
