package dev.lockstep.data;

import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.function.LongUnaryOperator;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;

/** Rows that can be read in any order. {@link Datasets} and {@link Blocks} make the usual ones. */
public interface Dataset {
  long size();

  /**
   * Makes a batch of these rows, in this order, in the current scope. Several threads call it at
   * once, and never with no rows.
   */
  Batch read(long[] rows);

  /**
   * What trainers call. {@code seed} depends on the trainer's seed and the epoch alone, so random
   * numbers that derive from it and a row's number are the same wherever that row is read.
   */
  default Batch read(long[] rows, long seed) {
    return read(rows);
  }

  /** How many of the batches that a replica reads ahead are read at once. */
  default int readers() {
    return 1;
  }

  /** Whether a batch may lack some of the rows that were asked for. */
  default boolean dropsRows() {
    return false;
  }

  /**
   * How many batches each replica should have read ahead, on a thread of its own. With 0 it reads
   * them itself, which is quicker for data in memory.
   */
  default int prefetch() {
    return 2;
  }

  /**
   * Whether these are one rank's own rows, not all that there are. See {@link Datasets#partition}.
   */
  default boolean isPartition() {
    return false;
  }

  /**
   * Text that changes when the rows do, and is the same on every host. Ranks, and a run and the
   * checkpoint that it resumes, must agree on it. If it is empty, only the sizes are compared.
   */
  default String fingerprint() {
    return "";
  }

  /** The names of the classes, in the order of their numbers. Empty if they have none. */
  default List<String> classes() {
    return List.of();
  }

  /**
   * These rows, with each class numbered by its place among {@code names}, which must have all that
   * occur. A trainer calls it on the data that it scores. Where classes have no names, it changes
   * nothing.
   */
  default Dataset withClasses(List<String> names) {
    return this;
  }

  /** This dataset with each batch transformed as it is read. */
  default Dataset map(UnaryOperator<Batch> transform) {
    FunctionDataset.Reading reading =
        (rows, seed) -> {
          Batch batch = read(rows, seed);
          return dropsRows() && batch.rows() == 0 ? batch : transform.apply(batch);
        };
    return FunctionDataset.like(
        this, size(), isPartition(), this::fingerprint, reading, other -> other.map(transform));
  }

  /** The rows from {@code start} up to {@code end}, which is excluded. */
  default Dataset slice(long start, long end) {
    Objects.checkFromToIndex(start, end, size());
    Supplier<String> identity = () -> (fingerprint() + " from row " + start).strip();
    LongUnaryOperator shift = row -> start + Objects.checkIndex(row, end - start);
    FunctionDataset.Reading reading =
        (rows, seed) -> read(Arrays.stream(rows).map(shift).toArray(), seed);
    return FunctionDataset.like(
        this, end - start, isPartition(), identity, reading, other -> other.slice(start, end));
  }
}
