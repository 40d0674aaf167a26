package dev.lockstep.jobs.internal.lake;

import com.fasterxml.jackson.databind.JsonNode;
import dev.lockstep.internal.Disk;
import dev.lockstep.internal.Json;
import dev.lockstep.internal.Require;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Which files a writer has committed, where it records no more than that.
 *
 * @param records the files that say so
 */
record Commits(Predicate<Path> includes, List<Path> records) {
  static final String SINK_LOG = "_spark_metadata";

  private static final String COMPACT = ".compact";
  private static final String STARTED = "_started_";
  private static final String COMMITTED = "_committed_";
  private static final Pattern TRANSACTION = Pattern.compile("-tid-(\\d+)-");

  /**
   * From the log of a Spark stream's sink. Its paths are absolute and the folder may have moved, so
   * files are known by their names, which are unique.
   */
  static Commits ofSink(Path root) {
    List<Path> batches =
        TableLayout.list(root.resolve(SINK_LOG), "*").stream()
            .filter(file -> Selection.nameOf(file).matches("\\d{1,18}(\\.compact)?"))
            .sorted(Comparator.comparingLong(Commits::batchOf))
            .toList();
    int first = Math.max(0, batches.size() - 1);
    while (first > 0 && !batches.get(first).toString().endsWith(COMPACT)) {
      first--;
    }
    List<Path> needed = batches.subList(first, batches.size());
    Set<String> names = new HashSet<>();
    for (Path batch : needed) {
      try {
        List<String> lines = Files.readAllLines(batch);
        Require.that(
            lines.indexOf("v1") == 0, batch + " is not version 1 of the log of a Spark stream");
        for (String line : lines.subList(1, lines.size())) {
          String path = Json.MAPPER.readTree(line).path("path").asText();
          names.add(PartitionColumns.unescape(path.substring(path.lastIndexOf('/') + 1)));
        }
      } catch (IOException e) {
        throw Disk.cannotRead(batch, e);
      }
    }
    return new Commits(file -> names.contains(Selection.nameOf(file)), needed);
  }

  /** Whether a file's name has the number of a Databricks transaction. */
  static boolean isTransactional(Path file) {
    return TRANSACTION.matcher(Selection.nameOf(file)).find();
  }

  /**
   * From the markers that Databricks leaves in a folder, where it also leaves overwritten files.
   */
  static Commits ofMarkers(Path folder) {
    List<Path> markers =
        TableLayout.list(folder.toAbsolutePath(), "{" + STARTED + "," + COMMITTED + "}*");
    Set<String> present = new HashSet<>();
    Set<String> removed = new HashSet<>();
    for (Path marker : markers) {
      present.add(Selection.nameOf(marker));
      if (Selection.nameOf(marker).startsWith(COMMITTED)) {
        JsonNode listed =
            Disk.reading(marker, () -> Json.MAPPER.readTree(Files.readString(marker)));
        listed.path("removed").forEach(name -> removed.add(name.asText()));
      }
    }
    return new Commits(
        file -> {
          Matcher id = TRANSACTION.matcher(Selection.nameOf(file));
          boolean unfinished =
              id.find()
                  && present.contains(STARTED + id.group(1))
                  && !present.contains(COMMITTED + id.group(1));
          return !unfinished && !removed.contains(Selection.nameOf(file));
        },
        markers);
  }

  private static long batchOf(Path file) {
    return Long.parseLong(Selection.nameOf(file).replace(COMPACT, ""));
  }
}
