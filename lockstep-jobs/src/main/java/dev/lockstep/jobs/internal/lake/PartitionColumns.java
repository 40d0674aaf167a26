package dev.lockstep.jobs.internal.lake;

import java.net.URLDecoder;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.regex.Pattern;

/** The columns that folders named {@code key=value} stand for. An empty value is a missing one. */
public final class PartitionColumns {
  private static final String MISSING = "__HIVE_DEFAULT_PARTITION__";
  private static final Pattern BARE_PERCENT = Pattern.compile("%(?!\\p{XDigit}{2})");

  private PartitionColumns() {}

  /** Undoes {@code %XX}. A plus sign stays one, and so does a percent sign that escapes nothing. */
  public static String unescape(String text) {
    return URLDecoder.decode(
        BARE_PERCENT.matcher(text).replaceAll("%25").replace("+", "%2B"), StandardCharsets.UTF_8);
  }

  static boolean isPartition(Path folder) {
    String name = Selection.nameOf(folder);
    return name.indexOf('=') > 0 && !name.startsWith(".");
  }

  /** Of the folders below {@code base}, down to and including {@code folder}. */
  static Map<String, String> between(Path base, Path folder) {
    Map<String, String> values = new LinkedHashMap<>();
    for (Path each : base.relativize(folder)) {
      if (isPartition(each)) {
        String[] sides = each.toString().split("=", 2);
        values.put(unescape(sides[0]), sides[1].equals(MISSING) ? "" : unescape(sides[1]));
      }
    }
    return values;
  }

  /** Of {@code base} and those above it, as far as each is a partition. */
  static Map<String, String> around(Path base) {
    Path folder = base.toAbsolutePath().normalize();
    Path top = folder;
    while (isPartition(top)) {
      top = top.resolveSibling("");
    }
    return between(top, folder);
  }
}
