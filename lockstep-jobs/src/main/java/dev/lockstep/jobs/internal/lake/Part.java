package dev.lockstep.jobs.internal.lake;

import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.function.LongPredicate;
import org.jspecify.annotations.Nullable;

/**
 * One data file of a table.
 *
 * @param partition the columns with one value in all its rows, which is empty if missing
 * @param schema what a log says of the columns; null where the file speaks for itself
 * @param pictures none, unless {@code file} is a folder of them
 */
public record Part(
    Path file,
    Map<String, String> partition,
    @Nullable LoggedSchema schema,
    @Nullable Deletions deletions,
    List<Path> pictures) {
  /** Rows that are still in a file, and no longer in its table. */
  public interface Deletions {
    /** The files that {@link #load} reads. */
    List<Path> files();

    /** Tells for a row, counted from 0, whether it is deleted. Any threads may ask. */
    LongPredicate load();
  }

  public Part(
      Path file,
      Map<String, String> partition,
      @Nullable LoggedSchema schema,
      @Nullable Deletions deletions) {
    this(file, partition, schema, deletions, List.of());
  }

  Part(Path file, Map<String, String> partition) {
    this(file, partition, null, null);
  }

  Part with(Path other, Map<String, String> values) {
    return new Part(other, values, schema, deletions);
  }
}
