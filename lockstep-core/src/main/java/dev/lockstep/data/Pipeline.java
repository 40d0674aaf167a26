package dev.lockstep.data;

import dev.lockstep.data.internal.RowFailure;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Seeds;
import dev.lockstep.tensor.internal.ThreadRandom;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.SplittableRandom;
import java.util.function.BiFunction;
import java.util.function.Predicate;
import java.util.random.RandomGenerator;
import java.util.stream.Stream;

/**
 * A dataset whose rows are changed and filtered one by one. Immutable. A row's random numbers
 * depend on the trainer's seed, the epoch and the row alone, so an augmentation is the same on any
 * thread, rank or data worker.
 *
 * <pre>{@code
 * Dataset noisy = Pipeline.of(rows)
 *     .mapRows((row, random) -> Batch.of(row.inputs().only().add(random.nextGaussian()), row.labels().only()))
 *     .parallel(4);
 * }</pre>
 *
 * <p>A row is a {@link Batch} whose tensors lack the first dimension. The trainer shuffles and
 * batches, and so does {@link BatchStream}.
 */
public final class Pipeline implements Dataset {
  /**
   * Makes a pipeline from settings, here or on a data worker. A class of it needs a public
   * constructor with no arguments.
   */
  public interface Factory {
    /** The settings are what JSON can hold. Equal ones must give equal rows on every host. */
    Dataset build(Map<String, Object> settings);
  }

  private interface Stage {
    Optional<Batch> apply(Batch row, RandomGenerator random);
  }

  private final Dataset source;
  private final List<Stage> stages;
  private final boolean filters;
  private final int threads;

  private Pipeline(Dataset source, List<Stage> stages, boolean filters, int threads) {
    this.source = source;
    this.stages = stages;
    this.filters = filters;
    this.threads = threads;
  }

  public static Pipeline of(Dataset source) {
    Require.that(
        !source.dropsRows(),
        "a pipeline's source must give every row; filter in the pipeline instead");
    return new Pipeline(source, List.of(), false, source.readers());
  }

  /** Random tensors that {@code transform} makes are seeded by the row too. */
  public Pipeline mapRows(BiFunction<Batch, RandomGenerator, Batch> transform) {
    return then((row, random) -> Optional.of(transform.apply(row, random)), false);
  }

  /** Batches are shorter by the rows that are left out. */
  public Pipeline filter(Predicate<Batch> keep) {
    return then((row, random) -> Optional.of(row).filter(keep), true);
  }

  /** How many batches each replica or data worker prepares at once. By default 1. */
  public Pipeline parallel(int count) {
    return new Pipeline(source, stages, filters, Require.positive("parallel", count));
  }

  @Override
  public long size() {
    return source.size();
  }

  @Override
  public Batch read(long[] rows) {
    return read(rows, 0);
  }

  @Override
  public Batch read(long[] rows, long seed) {
    if (stages.isEmpty()) {
      return source.read(rows, seed);
    }
    List<Batch> kept = new ArrayList<>();
    for (long row : rows) {
      long own = Seeds.next(seed, row);
      try {
        ThreadRandom.withSeed(own, () -> prepare(row, seed, new SplittableRandom(own)))
            .ifPresent(kept::add);
      } catch (RuntimeException e) {
        throw RowFailure.of(row, e);
      }
    }
    return Datasets.stack(kept);
  }

  @Override
  public int prefetch() {
    return threads + 1;
  }

  @Override
  public int readers() {
    return threads;
  }

  @Override
  public boolean dropsRows() {
    return filters;
  }

  @Override
  public boolean isPartition() {
    return source.isPartition();
  }

  @Override
  public String fingerprint() {
    return source.fingerprint();
  }

  @Override
  public List<String> classes() {
    return source.classes();
  }

  @Override
  public Dataset withClasses(List<String> names) {
    return new Pipeline(source.withClasses(names), stages, filters, threads);
  }

  private Optional<Batch> prepare(long row, long seed, RandomGenerator random) {
    Optional<Batch> made =
        Optional.of(source.read(new long[] {row}, seed).map(one -> one.select(0, 0)));
    for (Stage stage : stages) {
      made = made.flatMap(before -> stage.apply(before, random));
    }
    return made;
  }

  private Pipeline then(Stage stage, boolean drops) {
    var longer = Stream.concat(stages.stream(), Stream.of(stage)).toList();
    return new Pipeline(source, longer, filters || drops, threads);
  }
}
