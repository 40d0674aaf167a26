package dev.lockstep.model.internal.cells;

import java.nio.file.Path;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** Where the rows of a {@link Chunk} came from, for messages: a prefix, and a number for each. */
public final class RowLocations {
  private static final long UNNUMBERED = Long.MIN_VALUE;

  private final String prefix;
  private final long first;
  private final int @Nullable [] offsets;
  private final @Nullable Path folder;

  /**
   * Row {@code i} is named {@code prefix + (first + offsets[i])}. With no {@code offsets}, the rows
   * count up by one.
   */
  public RowLocations(String prefix, long first, int @Nullable [] offsets) {
    this(prefix, first, offsets, null);
  }

  private RowLocations(String prefix, long first, int @Nullable [] offsets, @Nullable Path folder) {
    this.folder = folder;
    this.prefix = prefix;
    this.first = first;
    this.offsets = offsets;
  }

  /** For rows that all go by one name, which may be empty. */
  public static RowLocations named(String name) {
    return new RowLocations(name, UNNUMBERED, null);
  }

  /** The same rows, as those of a file in this folder. */
  public RowLocations in(Path parent) {
    return new RowLocations(prefix, first, offsets, parent);
  }

  /**
   * What paths in the rows are relative to. Null unless they are a file's, and so may name others.
   */
  public @Nullable Path folder() {
    return folder;
  }

  public String prefix() {
    return prefix;
  }

  public long number(int row) {
    return first + offset(row);
  }

  public String of(int row) {
    return number(row) < 0 ? prefix : prefix + number(row);
  }

  RowLocations slice(int row, int count) {
    return offsets == null
        ? new RowLocations(prefix, first + row, null, folder)
        : new RowLocations(prefix, first, Arrays.copyOfRange(offsets, row, row + count), folder);
  }

  RowLocations select(int[] rows) {
    return new RowLocations(prefix, first, Arrays.stream(rows).map(this::offset).toArray(), folder);
  }

  private int offset(int row) {
    return offsets == null ? row : offsets[row];
  }
}
