package dev.lockstep.jobs.internal.split;

import dev.lockstep.internal.Require;
import dev.lockstep.internal.Seeds;
import dev.lockstep.internal.Spelling;
import dev.lockstep.model.internal.cells.Chunk;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.IntStream;

/** Counts the classes of the first label that has any, and gives each its share of every part. */
final class StratumCounts implements SplitSurvey {
  private static final long serialVersionUID = 1;

  /** To take in rare classes, a hold-out may grow by its own size, or by this many rows. */
  private static final int LEAST_GROWTH = 20;

  private final SplitSection section;
  private final List<ClassCounts> labels;
  private final long seed;
  private final AtomicLong rows = new AtomicLong();

  /** For each merged partition, how many rows came before it. */
  private final List<StratifiedSplit.Starts> starts = new ArrayList<>();

  /** {@code declared} are the labels whose task the job gives. */
  StratumCounts(SplitSection section, List<String> labels, Set<String> declared, long seed) {
    this.section = section;
    this.seed = seed;
    this.labels =
        labels.stream().map(name -> new ClassCounts(name, declared.contains(name))).toList();
  }

  @Override
  public List<String> columns() {
    return labels.stream().map(label -> label.name).toList();
  }

  @Override
  public void add(Chunk chunk) {
    rows.addAndGet(chunk.rows());
    IntStream.range(0, labels.size()).forEach(i -> labels.get(i).add(chunk.column(i)));
  }

  @Override
  public void merge(SplitSurvey later) {
    StratumCounts other = (StratumCounts) later;
    long before = rows.getAndAdd(other.rows.get());
    starts.add(new StratifiedSplit.Starts(Set.of(0L), key -> before));
    IntStream.range(0, labels.size()).forEach(i -> labels.get(i).merge(other.labels.get(i)));
  }

  @Override
  public boolean numbersRows() {
    return true;
  }

  @Override
  public Split split(String table) {
    Optional<ClassCounts> label = labels.stream().filter(ClassCounts::areClasses).findFirst();
    int folds = section.folds();
    if (rows.get() == 0 || (label.isEmpty() && folds == 0)) {
      return new RandomSplit(section.fraction(), seed, !starts.isEmpty());
    }
    Require.that(
        rows.get() >= folds,
        "%s has %s, so some of the %s folds would be empty"
            .formatted(table, Spelling.count(rows.get(), "row"), folds));
    List<Map.Entry<Long, Long>> classes =
        label.map(ClassCounts::rows).orElse(Map.of(0L, rows.get())).entrySet().stream()
            .sorted(Comparator.comparingLong(each -> Seeds.next(seed, each.getKey())))
            .toList();
    return new StratifiedSplit(
        label.map(found -> found.name).orElse(null),
        folds > 0 ? inFolds(classes, folds) : heldOut(classes, table),
        label.map(ClassCounts::starts).orElse(List.copyOf(starts)));
  }

  /** Each class's odd rows go on from the fold where the last one's ended, so folds are even. */
  private Map<Long, StratifiedSplit.Stratum> inFolds(
      List<Map.Entry<Long, Long>> classes, int folds) {
    Map<Long, StratifiedSplit.Stratum> strata = new HashMap<>();
    long before = 0;
    for (Map.Entry<Long, Long> each : classes) {
      long own = Seeds.next(seed, each.getKey());
      strata.put(
          each.getKey(),
          new StratifiedSplit.Dealt(each.getValue(), folds, (int) (before % folds), own));
      before += each.getValue();
    }
    return strata;
  }

  private Map<Long, StratifiedSplit.Stratum> heldOut(
      List<Map.Entry<Long, Long>> classes, String table) {
    long[] sizes = classes.stream().mapToLong(Map.Entry::getValue).toArray();
    long[] held = shares(sizes, section.heldOf(rows.get(), table));

    Map<Long, StratifiedSplit.Stratum> strata = new HashMap<>();
    for (int i = 0; i < sizes.length; i++) {
      long key = classes.get(i).getKey();
      strata.put(key, new StratifiedSplit.Sampled(sizes[i], held[i], Seeds.next(seed, key)));
    }
    return strata;
  }

  /**
   * How many rows to hold out of each class: its share rounded down, one if that is none, and then
   * one more by the largest remainders. Each class keeps a row for training.
   */
  private long[] shares(long[] sizes, long wanted) {
    double fraction = section.fraction();
    long[] held = Arrays.stream(sizes).map(size -> (long) (size * fraction)).toArray();
    long total = Arrays.stream(held).sum();
    Comparator<Integer> absentFirst = Comparator.comparing(i -> held[i] > 0);
    List<Integer> order =
        IntStream.range(0, sizes.length)
            .filter(i -> held[i] + 1 < sizes[i])
            .boxed()
            .sorted(absentFirst.thenComparingDouble(i -> held[i] - sizes[i] * fraction))
            .toList();
    for (int i : order) {
      if (total < (held[i] > 0 ? wanted : wanted + Math.max(wanted, LEAST_GROWTH))) {
        held[i]++;
        total++;
      }
    }
    return held;
  }
}
