package dev.lockstep.jobs.internal.table;

import dev.lockstep.model.internal.Vocabulary;
import java.io.Serializable;
import java.util.HashMap;
import java.util.Map;

/** How often each value occurs. It gives up past a limit, so that its memory is bounded. */
final class Tally implements Serializable {
  private static final long serialVersionUID = 1;
  private static final int USUAL_MIN_COUNT = 10;
  private static final int LEAST_FOR_UNIQUE = 20;

  /** What an entry takes besides its text, counted in characters. */
  private static final int ENTRY_SIZE = 100;

  private static final int FALLBACK_BUCKETS = 1 << 18;

  private Map<String, long[]> counts = new HashMap<>();
  private long total;
  private long size;
  private boolean repeated;
  private boolean overflowed;

  /** {@code limit} is about how many short values it may hold. */
  void add(String key, int limit) {
    add(key, 1, limit);
  }

  private void add(String key, long times, int limit) {
    if (overflowed) {
      return;
    }
    total += times;
    long[] count = counts.get(key);
    if (count != null) {
      count[0] += times;
      repeated |= !key.isEmpty();
      return;
    }
    counts.put(key, new long[] {times});
    repeated |= times > 1 && !key.isEmpty();
    size += ENTRY_SIZE + key.length();
    if (size > (long) limit * ENTRY_SIZE) {
      giveUp();
    }
  }

  void merge(Tally other, int limit) {
    other.counts.forEach((key, count) -> add(key, count[0], limit));
    if (other.overflowed) {
      repeated |= other.repeated;
      giveUp();
    }
  }

  private void giveUp() {
    overflowed = true;
    counts = Map.of();
  }

  int distinct() {
    return overflowed ? Integer.MAX_VALUE : counts.size();
  }

  /** Of all the values, or of those before it gave up. */
  boolean isAllUnique() {
    return !repeated && distinct() >= LEAST_FOR_UNIQUE;
  }

  /** Values that are too rare to learn from share id 0; in small data, fewer are too rare. */
  Vocabulary vocabulary(ColumnSpec spec) {
    if (spec.hashBuckets() > 0 || overflowed) {
      return Vocabulary.hashed(spec.hashBuckets() > 0 ? spec.hashBuckets() : FALLBACK_BUCKETS);
    }
    return Vocabulary.of(
        counts.entrySet().stream()
            .filter(each -> each.getValue()[0] >= least(spec))
            .map(Map.Entry::getKey)
            .sorted()
            .toList());
  }

  /** Whether too few rows have rare values to train the id that those share. */
  boolean lacksRareValues(ColumnSpec spec) {
    return spec.hashBuckets() == 0
        && !overflowed
        && counts.values().stream()
                    .mapToLong(count -> count[0])
                    .filter(count -> count < least(spec))
                    .sum()
                * Staging.ONE_UNSEEN_IN
            < total;
  }

  private long least(ColumnSpec spec) {
    return spec.minCount() > 0
        ? spec.minCount()
        : Math.max(1, Math.min(USUAL_MIN_COUNT, total / 100));
  }
}
