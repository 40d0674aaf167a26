package dev.lockstep.data;

import dev.lockstep.internal.Require;
import java.util.List;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * A dataset made of a function.
 *
 * @param renumbering makes it again with other class numbers; null if classes have no names
 */
record FunctionDataset(
    long size,
    int prefetch,
    int readers,
    boolean isPartition,
    boolean dropsRows,
    Supplier<String> identity,
    Reading reading,
    List<String> classes,
    @Nullable Function<List<String>, Dataset> renumbering)
    implements Dataset {
  interface Reading {
    Batch read(long[] rows, long seed);
  }

  FunctionDataset {
    Require.atLeast("the size of a dataset", size, 0);
  }

  /** One whose classes have no names. */
  FunctionDataset(long size, int prefetch, Supplier<String> identity, Reading reading) {
    this(size, prefetch, 1, false, false, identity, reading, List.of(), null);
  }

  /** One that is read ahead as {@code like} is, and that {@code derive} makes of it. */
  static FunctionDataset like(
      Dataset like,
      long size,
      boolean isPartition,
      Supplier<String> identity,
      Reading reading,
      UnaryOperator<Dataset> derive) {
    return new FunctionDataset(
        size,
        like.prefetch(),
        like.readers(),
        isPartition,
        like.dropsRows(),
        identity,
        reading,
        like.classes(),
        names -> derive.apply(like.withClasses(names)));
  }

  @Override
  public Batch read(long[] rows) {
    return read(rows, 0);
  }

  @Override
  public Batch read(long[] rows, long seed) {
    return reading.read(rows, seed);
  }

  @Override
  public Dataset withClasses(List<String> names) {
    return renumbering == null || classes.isEmpty() || classes.equals(names)
        ? this
        : renumbering.apply(names);
  }

  @Override
  public String fingerprint() {
    return identity.get();
  }
}
