package dev.lockstep.spark.internal.fit;

import dev.lockstep.internal.Seeds;
import dev.lockstep.jobs.internal.survey.Encoders;
import java.io.Serializable;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * Picks the few training rows in which a category's value is hidden, so that the id for unseen
 * values gets trained. A file does it by position. Here it is by a hash of the row, which no
 * partitioning changes; but equal rows then go together, so it is left out where many are equal.
 */
final class CategoryMasking implements Serializable {
  private static final long serialVersionUID = 1;

  /** The rows with the lowest hashes are a sample of the distinct ones. */
  private static final int SAMPLED = 1000;

  private final long seed;
  private final TreeMap<Long, Long> sample = new TreeMap<>();

  /** By feature, how many rows would be hidden. */
  private final long[] hidden;

  private long rows;

  CategoryMasking(int features, long seed) {
    this.seed = seed;
    hidden = new long[features];
  }

  static long hash(@Nullable Object[] cells, long seed) {
    long hash = seed;
    for (Object cell : cells) {
      hash = Seeds.next(hash, cell instanceof List<?> ? 0 : Objects.hashCode(cell));
    }
    return hash;
  }

  static boolean hides(long hash, int feature) {
    return Math.floorMod(Seeds.next(hash, feature), Encoders.ONE_UNSEEN_IN) == 0;
  }

  void add(@Nullable Object[] cells) {
    long hash = hash(cells, seed);
    rows++;
    note(hash, 1);
    for (int feature = 0; feature < hidden.length; feature++) {
      hidden[feature] += hides(hash, feature) ? 1 : 0;
    }
  }

  void merge(CategoryMasking other) {
    rows += other.rows;
    other.sample.forEach(this::note);
    Arrays.setAll(hidden, feature -> hidden[feature] + other.hidden[feature]);
  }

  boolean isHarmless(int feature) {
    long sampled = sample.values().stream().mapToLong(count -> count).sum();
    return sampled < 1.1 * sample.size()
        && hidden[feature] <= 2 * rows / Encoders.ONE_UNSEEN_IN + 2;
  }

  private void note(long hash, long count) {
    if (sample.size() < SAMPLED || hash <= sample.lastKey()) {
      sample.merge(hash, count, Long::sum);
      if (sample.size() > SAMPLED) {
        sample.pollLastEntry();
      }
    }
  }
}
