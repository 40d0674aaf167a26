package dev.lockstep.files.internal.delta;

import dev.lockstep.internal.Disk;
import dev.lockstep.internal.Require;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * The files of a Delta log that give its latest version.
 *
 * @param checkpoint the parts of the last whole one, if there is any
 * @param commits all those after it, in order
 */
record DeltaSegment(List<Path> checkpoint, List<Path> commits) {
  private static final Pattern COMMIT = Pattern.compile("00(\\d{18})\\.json");
  private static final Pattern CHECKPOINT =
      Pattern.compile(
          "00(\\d{18})\\.checkpoint(?:\\.\\d{10}\\.0(\\d{9})|\\.[-\\p{XDigit}]{36})?\\.(?:parquet|json)");

  static DeltaSegment latest(Path log) {
    NavigableMap<Long, Path> commits = new TreeMap<>();
    Map<List<Long>, List<Path>> begun = new HashMap<>();
    List<Path> checkpoint = List.of();
    long version = -1;
    for (Path file : Disk.list(log)) {
      String name = String.valueOf(file.getFileName());
      Matcher commit = COMMIT.matcher(name);
      Matcher part = CHECKPOINT.matcher(name);
      if (commit.matches()) {
        commits.put(Long.valueOf(commit.group(1)), file);
      } else if (part.matches() && file.toFile().length() > 0) {
        long at = Long.parseLong(part.group(1));
        long count = part.group(2) == null ? 1 : Long.parseLong(part.group(2));
        List<Path> parts = begun.computeIfAbsent(List.of(at, count), key -> new ArrayList<>());
        parts.add(file);
        if (parts.size() == count) {
          checkpoint = List.copyOf(parts);
          version = at;
        }
      }
    }
    NavigableMap<Long, Path> later = commits.tailMap(version, false);
    for (long found : later.keySet()) {
      version++;
      Require.that(
          found == version,
          log + " lacks version " + version + ", so the table's live files cannot be told");
    }
    Require.that(version >= 0, log + " holds no commit, so the Delta table has no rows yet");
    return new DeltaSegment(checkpoint, List.copyOf(later.values()));
  }
}
