package dev.lockstep.jobs.internal.split;

import dev.lockstep.internal.Seeds;
import java.util.Arrays;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.function.LongToIntFunction;
import org.jspecify.annotations.Nullable;

/** Gives all rows of a group one part. A key is a seeded hash, and the missing value is a group. */
final class GroupSplit implements Split {
  private static final long serialVersionUID = 1;

  private final String name;
  private final long seed;
  private final long[] starts;
  private final int[] parts;

  /** Each part is for the keys from its own up to the next. */
  GroupSplit(String name, long seed, NavigableMap<Long, Integer> parts) {
    this.name = name;
    this.seed = seed;
    starts = parts.keySet().stream().mapToLong(start -> start).toArray();
    this.parts = parts.values().stream().mapToInt(part -> part).toArray();
  }

  static long keyOf(@Nullable Object cell, long seed) {
    return Seeds.derive(seed, Seeds.Use.HOLD_OUT, CellKeys.hash(cell));
  }

  @Override
  public Optional<String> column() {
    return Optional.of(name);
  }

  @Override
  public long key(@Nullable Object cell) {
    return keyOf(cell, seed);
  }

  @Override
  public boolean numbersRows() {
    return false;
  }

  @Override
  public LongToIntFunction parts(int partition) {
    return key -> {
      int found = Arrays.binarySearch(starts, key);
      return parts[found >= 0 ? found : Math.max(0, -found - 2)];
    };
  }
}
