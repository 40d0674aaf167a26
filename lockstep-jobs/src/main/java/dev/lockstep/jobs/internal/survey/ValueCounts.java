package dev.lockstep.jobs.internal.survey;

import static java.util.Objects.requireNonNull;

import dev.lockstep.jobs.internal.table.FittingRules;
import dev.lockstep.model.internal.columns.Vocabulary;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * How often each value occurs. Past a limit it keeps only a sample of the distinct ones, so that
 * its memory is bounded. Only the training rows' values get ids, but all rows' are looked at.
 */
final class ValueCounts implements Serializable {
  static final int LEAST_FOR_UNIQUE = 20;

  private static final long serialVersionUID = 1;
  private static final int USUAL_MIN_COUNT = 10;

  /** What an entry takes besides its text, counted in characters. */
  private static final int ENTRY_SIZE = 100;

  private static final int FALLBACK_BUCKETS = 1 << 18;

  private static final class Count implements Serializable {
    private static final long serialVersionUID = 1;
    long training;
    boolean repeated;
  }

  private final int limit;
  private Map<String, Count> counts = new HashMap<>();

  /** Null until there are too many values to count. */
  private @Nullable DistinctSample sample;

  private long training;
  private long size;

  /** Before there were too many. */
  private boolean repeatedEarly;

  /** {@code limit} is about how many short values it may count. */
  ValueCounts(int limit) {
    this.limit = limit;
  }

  /** The empty key stands for a missing value. */
  void add(String key, SurveyedRows.Occurrence occurrence) {
    add(key, occurrence.training(), occurrence.count() > 1);
  }

  private void add(String key, long trainingRows, boolean repeated) {
    if (sample != null) {
      addTo(sample, key, repeated);
      return;
    }
    Count count = counts.get(key);
    boolean again = repeated || count != null;
    if (count == null) {
      count = new Count();
      counts.put(key, count);
      size += ENTRY_SIZE + key.length();
    }
    count.training += trainingRows;
    count.repeated = again;
    training += trainingRows;
    repeatedEarly |= again && !key.isEmpty();
    stopPast(limit);
  }

  /** Goes over to a sample if it holds more than about so many short values. */
  void stopPast(int values) {
    if (size > (long) values * ENTRY_SIZE) {
      sampled();
    }
  }

  void merge(ValueCounts other) {
    other.counts.forEach((key, count) -> add(key, count.training, count.repeated));
    if (other.sample != null) {
      repeatedEarly |= other.repeatedEarly;
      sampled().merge(other.sample);
    }
  }

  /**
   * These counts and the others' together. Each has kept to its own limit, so their sum needs none.
   */
  ValueCounts plus(List<ValueCounts> others) {
    if (others.isEmpty()) {
      return this;
    }
    ValueCounts all = new ValueCounts(Integer.MAX_VALUE);
    all.merge(this);
    others.forEach(all::merge);
    return all;
  }

  private DistinctSample sampled() {
    if (sample == null) {
      DistinctSample some = new DistinctSample();
      counts.forEach((key, count) -> addTo(some, key, count.repeated));
      sample = some;
      counts = Map.of();
    }
    return sample;
  }

  private static void addTo(DistinctSample sample, String key, boolean repeated) {
    if (!key.isEmpty()) {
      sample.add(DistinctSample.hash(key), repeated);
    }
  }

  long distinct() {
    return sample != null ? sample.estimate() : counts.size();
  }

  boolean isAllUnique(FittingRules rules) {
    boolean repeats =
        (sample == null || rules.surveysInOrder()) ? repeatedEarly : sample.hasRepeats();
    return !repeats && (sample != null || counts.size() >= LEAST_FOR_UNIQUE);
  }

  /** Values that are too rare to learn from share id 0; in small data, fewer are too rare. */
  Vocabulary vocabulary(ColumnSpec spec) {
    if (spec.hashBuckets() > 0 || sample != null) {
      return Vocabulary.hashed(spec.hashBuckets() > 0 ? spec.hashBuckets() : FALLBACK_BUCKETS);
    }
    List<String> frequent = new ArrayList<>(counts.keySet());
    frequent.removeIf(key -> requireNonNull(counts.get(key)).training < least(spec));
    return Vocabulary.of(frequent.stream().sorted().toList());
  }

  long trainingRows(String key) {
    Count count = counts.get(key);
    return count == null ? 0 : count.training;
  }

  /** Whether too few rows have rare values to train the id that those share. */
  boolean lacksRareValues(ColumnSpec spec) {
    long rare =
        counts.values().stream()
            .mapToLong(count -> count.training)
            .filter(count -> count < least(spec))
            .sum();
    return spec.hashBuckets() == 0 && sample == null && rare * Encoders.ONE_UNSEEN_IN < training;
  }

  private long least(ColumnSpec spec) {
    return spec.minCount() > 0
        ? spec.minCount()
        : Math.max(1, Math.min(USUAL_MIN_COUNT, training / 100));
  }
}
