package dev.lockstep.jobs.internal.split;

import dev.lockstep.model.internal.cells.Cells;
import dev.lockstep.model.internal.cells.Values;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Counts the rows of each of a label's values, for as long as those may be classes. */
final class ClassCounts implements Serializable {
  private static final long serialVersionUID = 1;

  /** More than a label may have, so the error is left to whoever fits it. */
  private static final int MOST_CLASSES = 200_000;

  /** So few numbers are worth keeping in proportion, whatever the task. */
  private static final int FEW_NUMBERS = 20;

  /** More distinct numbers than this are classes only if the job says so. */
  private static final int MOST_NUMBERS = 1000;

  final String name;
  private final boolean declared;
  private final Map<Long, Long> rows = new HashMap<>();
  private final Map<Long, Double> numbers = new HashMap<>();

  /** For each merged partition, where its rows start among those of their classes. */
  private final List<StratifiedSplit.Starts> starts = new ArrayList<>();

  private volatile boolean tooMany;

  /** {@code declared} is whether the job says that they are classes. */
  ClassCounts(String name, boolean declared) {
    this.name = name;
    this.declared = declared;
  }

  void add(Values labels) {
    if (!tooMany) {
      CellKeys.forEach(
          labels,
          (cell, count) -> {
            if (!tooMany) {
              count(CellKeys.hash(cell), cell == null ? Double.NaN : Cells.number(cell), count);
            }
          });
    }
  }

  private synchronized void count(long key, double number, long count) {
    rows.merge(key, count, Long::sum);
    if (!declared && !Double.isNaN(number)) {
      numbers.put(key, number);
    }
    tooMany |= rows.size() > MOST_CLASSES || numbers.size() > MOST_NUMBERS;
  }

  synchronized void merge(ClassCounts later) {
    tooMany |= later.tooMany;
    if (!tooMany) {
      starts.add(
          new StratifiedSplit.Starts(later.rows.keySet(), key -> rows.getOrDefault(key, 0L)));
      later.rows.forEach(
          (key, count) -> count(key, later.numbers.getOrDefault(key, Double.NaN), count));
    }
  }

  /**
   * Whether to stratify by these values, which takes one with a second row. Beside what is inferred
   * as classes, that takes in class numbers from 0, which a model with as many outputs reads so.
   */
  synchronized boolean areClasses() {
    // The rows that lack the label are a stratum, but no class.
    Map<Long, Long> classes = new HashMap<>(rows);
    classes.remove(CellKeys.hash(null));
    long all = classes.values().stream().mapToLong(count -> count).sum();
    if (tooMany || all == classes.size()) {
      return false;
    } else if (numbers.size() < classes.size()) {
      return true;
    }
    int count = numbers.size();
    // A quantity in a small table has few values too, but most of them only once.
    return all >= 2L * count
        && (count <= FEW_NUMBERS
            || numbers.values().stream()
                .allMatch(each -> each >= 0 && each < count && each % 1 == 0));
  }

  synchronized Map<Long, Long> rows() {
    return Map.copyOf(rows);
  }

  synchronized List<StratifiedSplit.Starts> starts() {
    return List.copyOf(starts);
  }
}
