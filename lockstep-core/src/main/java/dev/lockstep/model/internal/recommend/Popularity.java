package dev.lockstep.model.internal.recommend;

import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.function.IntFunction;
import java.util.function.IntToLongFunction;
import java.util.stream.IntStream;

/**
 * Ranks items by their numbers of events: the baseline, and what a user with no history gets.
 * Immutable.
 */
public final class Popularity {
  /** The ids, the commonest first. */
  private final int[] order;

  /** By id, its place in that order. */
  private final int[] places;

  /** Ties go by name, since the order of ids follows counts that include held-out events. */
  public Popularity(int items, IntToLongFunction count, IntFunction<String> name) {
    order =
        IntStream.range(0, items)
            .boxed()
            .sorted(
                Comparator.<Integer>comparingLong(id -> -count.applyAsLong(id))
                    .thenComparing(name::apply))
            .mapToInt(id -> id)
            .toArray();
    places = new int[items];
    IntStream.range(0, items).forEach(place -> places[order[place]] = place);
  }

  /** The best first. It is lazy. */
  public IntStream without(long[] hidden) {
    long[] sorted = Arrays.stream(hidden).sorted().toArray();
    return Arrays.stream(order).filter(id -> Arrays.binarySearch(sorted, id) < 0);
  }

  /** Adds one user's held-out item to each tally. */
  public void score(long target, long[] hidden, List<RankMetric.Tally> tallies) {
    int place = places[(int) target];
    double rank =
        Arrays.stream(hidden).anyMatch(id -> id == target)
            ? Double.POSITIVE_INFINITY
            : place
                - Arrays.stream(hidden).distinct().filter(id -> places[(int) id] < place).count();
    tallies.forEach(tally -> tally.add(rank, without(hidden)));
  }
}
