package dev.lockstep.jobs.internal.split;

import dev.lockstep.internal.Seeds;
import java.io.Serializable;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.IntSupplier;
import java.util.function.LongToIntFunction;
import java.util.function.LongUnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * Divides each class by itself. A row's part follows from its place among the rows of its class, so
 * where chunks, files and partitions end does not matter.
 *
 * @param label null if all rows are one stratum
 * @param starts by partition; none for a table of files
 */
record StratifiedSplit(@Nullable String label, Map<Long, Stratum> strata, List<Starts> starts)
    implements Split {
  /** How the rows of one class are divided. */
  interface Stratum extends Serializable {
    /** The parts of its rows, from this one on. */
    IntSupplier from(long row);
  }

  /** Just {@code held} of its rows are held out, evenly spread. */
  record Sampled(long rows, long held, long seed) implements Stratum {
    @Override
    public IntSupplier from(long row) {
      HoldOut holdOut = new HoldOut((double) held / rows, seed, row);
      return () -> holdOut.next() ? HELD_OUT : TRAINING;
    }
  }

  /**
   * Each run of as many rows as there are folds is dealt to all folds, from a random one on. The
   * rows that are left over are dealt from the {@code first}.
   */
  record Dealt(long rows, int folds, int first, long seed) implements Stratum {
    @Override
    public IntSupplier from(long row) {
      long[] next = {row};
      return () -> foldOf(next[0]++);
    }

    private int foldOf(long row) {
      long run = row / folds;
      int start =
          run < rows / folds
              ? Math.floorMod(Seeds.derive(seed, Seeds.Use.HOLD_OUT, run), folds)
              : first;
      return (int) ((start + row) % folds);
    }
  }

  /** For the classes of one partition, how many rows each has in the partitions before it. */
  static final class Starts implements Serializable {
    private static final long serialVersionUID = 1;

    private final long[] keys;
    private final long[] rows;

    Starts(Set<Long> classes, LongUnaryOperator before) {
      keys = classes.stream().mapToLong(key -> key).sorted().toArray();
      rows = Arrays.stream(keys).map(before).toArray();
    }

    long of(long key) {
      int found = Arrays.binarySearch(keys, key);
      return found < 0 ? 0 : rows[found];
    }
  }

  @Override
  public Optional<String> column() {
    return Optional.ofNullable(label);
  }

  @Override
  public long key(@Nullable Object cell) {
    return label == null ? 0 : CellKeys.hash(cell);
  }

  @Override
  public LongToIntFunction parts(int partition) {
    Map<Long, IntSupplier> begun = new HashMap<>();
    return key -> begun.computeIfAbsent(key, own -> begin(own, partition)).getAsInt();
  }

  private IntSupplier begin(long key, int partition) {
    Stratum stratum = strata.get(key);
    // A DataFrame that is not deterministic may show a class that was not counted.
    return stratum == null
        ? () -> TRAINING
        : stratum.from(partition < starts.size() ? starts.get(partition).of(key) : 0);
  }
}
