package dev.lockstep.model.internal.cells;

import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** Where the rows of a {@link Chunk} came from, for messages: a prefix, and a number for each. */
public final class RowLocations {
  private static final long UNNUMBERED = Long.MIN_VALUE;

  private final String prefix;
  private final long first;
  private final int @Nullable [] offsets;

  /**
   * Row {@code i} is named {@code prefix + (first + offsets[i])}. With no {@code offsets}, the rows
   * count up by one.
   */
  public RowLocations(String prefix, long first, int @Nullable [] offsets) {
    this.prefix = prefix;
    this.first = first;
    this.offsets = offsets;
  }

  /** For rows that all go by one name, which may be empty. */
  public static RowLocations named(String name) {
    return new RowLocations(name, UNNUMBERED, null);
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
        ? new RowLocations(prefix, first + row, null)
        : new RowLocations(prefix, first, Arrays.copyOfRange(offsets, row, row + count));
  }

  RowLocations select(int[] rows) {
    return new RowLocations(prefix, first, Arrays.stream(rows).map(this::offset).toArray());
  }

  private int offset(int row) {
    return offsets == null ? row : offsets[row];
  }
}
