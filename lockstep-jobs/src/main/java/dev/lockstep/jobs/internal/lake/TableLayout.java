package dev.lockstep.jobs.internal.lake;

import dev.lockstep.BadInputException;
import dev.lockstep.internal.Disk;
import java.io.IOException;
import java.nio.file.DirectoryIteratorException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.regex.Pattern;

/** What kind of table has its root in a folder. All but the plain kind keep dead files too. */
enum TableLayout {
  PLAIN(""),
  DELTA("a Delta table"),
  STREAMING_SINK("the output of a Spark stream"),
  ICEBERG("an Iceberg table"),
  HUDI("a Hudi table"),
  PAIMON("a Paimon table"),
  HIVE_ACID("part of a transactional (ACID) Hive table");

  private static final Pattern ACID =
      Pattern.compile("(base_\\d{7,}|(delete_)?delta_\\d{7,}_\\d{7,}(_\\d{4,})?)(_v\\d+)?");

  private final String words;

  TableLayout(String words) {
    this.words = words;
  }

  static TableLayout of(Path folder) {
    if (has(folder, TableLog.FOLDER)) {
      return DELTA;
    } else if (has(folder, Commits.SINK_LOG)) {
      return STREAMING_SINK;
    } else if (has(folder, ".hoodie")) {
      return HUDI;
    } else if (folder.resolve("metadata").toFile().isDirectory()
        && !list(folder.resolve("metadata"), "*.metadata.json*").isEmpty()) {
      return ICEBERG;
    } else if (has(folder, "snapshot") && has(folder, "schema/schema-0")) {
      return PAIMON;
    }
    return ACID.matcher(Selection.nameOf(folder)).matches() ? HIVE_ACID : PLAIN;
  }

  /** Whether writers put a folder of this name between a table's root and its files. */
  static boolean mayBeInner(Path folder) {
    String name = Selection.nameOf(folder);
    // Delta spreads files over folders with two random characters, and Hudi may use bare values.
    return PartitionColumns.isPartition(folder)
        || name.length() <= 2
        || name.matches("data|bucket-\\d+|[-\\d]+")
        || has(folder, ".hoodie_partition_metadata")
        || has(folder, ".hoodie_partition_metadata.parquet");
  }

  BadInputException refusal(Path root) {
    return new BadInputException(
        root.toAbsolutePath().normalize()
            + " is "
            + words
            + ", whose files also hold rows that were deleted or replaced. Lockstep cannot tell which:"
            + " export the table as Parquet or Delta, or train from a DataFrame in Spark.");
  }

  /** In the order of their names. */
  static List<Path> list(Path folder, String glob) {
    List<Path> found = new ArrayList<>();
    try (DirectoryStream<Path> entries = Files.newDirectoryStream(folder, glob)) {
      entries.forEach(found::add);
    } catch (DirectoryIteratorException e) {
      throw Disk.cannotRead(folder, Objects.requireNonNull(e.getCause()));
    } catch (IOException e) {
      throw Disk.cannotRead(folder, e);
    }
    return found.stream().sorted().toList();
  }

  /**
   * Unlike {@link Files#exists}, this makes no exception inside, which thousands of folders feel.
   */
  private static boolean has(Path folder, String name) {
    return folder.resolve(name).toFile().exists();
  }
}
