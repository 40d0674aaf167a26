package dev.lockstep.jobs.internal.split;

import dev.lockstep.internal.Require;
import dev.lockstep.internal.Spelling;
import dev.lockstep.model.internal.cells.Chunk;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Counts each group's rows, and divides whole groups as evenly as their sizes allow. */
final class GroupCounts implements SplitSurvey {
  private static final long serialVersionUID = 1;

  private final SplitSection section;
  private final String name;
  private final long seed;
  private final KeyCounts counts = new KeyCounts();

  GroupCounts(SplitSection section, String name, long seed) {
    this.section = section;
    this.name = name;
    this.seed = seed;
  }

  @Override
  public List<String> columns() {
    return List.of(name);
  }

  @Override
  public void add(Chunk rows) {
    List<Map.Entry<Long, Integer>> groups = new ArrayList<>();
    CellKeys.forEach(
        rows.column(0),
        (cell, count) -> groups.add(Map.entry(GroupSplit.keyOf(cell, seed), count)));
    synchronized (this) {
      groups.forEach(group -> counts.add(group.getKey(), group.getValue()));
    }
  }

  @Override
  public synchronized void merge(SplitSurvey later) {
    counts.merge(((GroupCounts) later).counts);
  }

  @Override
  public synchronized Split split(String table) {
    // In the order of their hashes, which is a random one.
    NavigableMap<Long, Long> groups = counts.buckets();
    int folds = section.folds();
    Require.that(
        groups.size() >= Math.max(2, folds),
        "data.split.group: column %s of %s has %s, so %s would be empty"
            .formatted(
                Spelling.quote(name),
                table,
                Spelling.count(groups.size(), "group"),
                folds > 0 ? "some of the " + folds + " folds" : "a side of the split"));
    return new GroupSplit(
        name,
        seed,
        folds > 0 ? folds(groups, folds) : holdOut(groups, section.heldOf(counts.rows(), table)));
  }

  /** As scikit-learn's GroupKFold: each group, from the largest, goes to the smallest fold. */
  private static NavigableMap<Long, Integer> folds(NavigableMap<Long, Long> groups, int folds) {
    long[] sizes = new long[folds];
    NavigableMap<Long, Integer> parts = new TreeMap<>();
    for (Map.Entry<Long, Long> group :
        groups.entrySet().stream()
            .sorted(Map.Entry.comparingByValue(Comparator.reverseOrder()))
            .toList()) {
      int smallest = 0;
      for (int fold = 1; fold < folds; fold++) {
        smallest = sizes[fold] < sizes[smallest] ? fold : smallest;
      }
      sizes[smallest] += group.getValue();
      parts.put(group.getKey(), smallest);
    }
    return parts;
  }

  /** Takes each group that still fits, and then makes the one change that comes closest. */
  private static NavigableMap<Long, Integer> holdOut(NavigableMap<Long, Long> groups, long wanted) {
    NavigableMap<Long, Integer> parts = new TreeMap<>();
    NavigableMap<Long, Long> trainingBySize = new TreeMap<>();
    List<Long> held = new ArrayList<>();
    long lacking = wanted;
    for (Map.Entry<Long, Long> group : groups.entrySet()) {
      boolean fits = group.getValue() <= lacking;
      parts.put(group.getKey(), fits ? Split.HELD_OUT : Split.TRAINING);
      if (fits) {
        lacking -= group.getValue();
        held.add(group.getKey());
      } else {
        trainingBySize.putIfAbsent(group.getValue(), group.getKey());
      }
    }
    // A change brings in a group for one that leaves, or for none if another is left to train.
    List<Exchange> changes = new ArrayList<>();
    if (groups.size() - held.size() > 1) {
      Exchange.nearest(null, lacking, trainingBySize).forEach(changes::add);
    }
    for (Long leaving : held) {
      long gap = lacking + groups.getOrDefault(leaving, 0L);
      Exchange.nearest(leaving, gap, trainingBySize).forEach(changes::add);
    }
    long present = held.isEmpty() ? Long.MAX_VALUE : lacking;
    changes.stream()
        .filter(change -> change.error() < present)
        .min(Comparator.comparingLong(Exchange::error))
        .ifPresent(change -> change.applyTo(parts));
    return parts;
  }

  /** {@code error} is how many rows the hold-out is then from the number wanted. */
  private record Exchange(@Nullable Long leaving, long entering, long error) {
    /** With the groups whose sizes are next to {@code gap}. */
    static Stream<Exchange> nearest(
        @Nullable Long leaving, long gap, NavigableMap<Long, Long> bySize) {
      return Stream.concat(
              Stream.ofNullable(bySize.floorEntry(gap)),
              Stream.ofNullable(bySize.ceilingEntry(gap)))
          .map(group -> new Exchange(leaving, group.getValue(), Math.abs(gap - group.getKey())));
    }

    void applyTo(Map<Long, Integer> parts) {
      parts.put(entering, Split.HELD_OUT);
      if (leaving != null) {
        parts.put(leaving, Split.TRAINING);
      }
    }
  }
}
