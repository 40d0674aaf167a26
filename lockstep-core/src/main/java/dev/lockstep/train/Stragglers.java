package dev.lockstep.train;

import dev.lockstep.comm.internal.membership.Member;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Set;

/** Notices a rank that keeps the others waiting, and names it once. */
final class Stragglers {
  private static final int LEAST_STEPS = 10;
  private static final long LEAST_NANOS = Duration.ofSeconds(2).toNanos();
  private static final double SLOWER = 1.5;

  /** Slow in this share of a period's steps. One pause, as for a checkpoint, is not slowness. */
  private static final double USUALLY = 0.9;

  private final List<Member> members;
  private final Set<Integer> named = new HashSet<>();
  private final int[] slowSteps;
  private final long[] busy;
  private long typical;
  private int steps;

  Stragglers(List<Member> members) {
    this.members = members;
    slowSteps = new int[members.size()];
    busy = new long[members.size()];
  }

  /** Takes how long each rank worked for one step, and returns the warnings that are due. */
  List<String> observe(List<Long> busyNanos) {
    if (busyNanos.size() < 2) {
      return List.of();
    }
    long median = busyNanos.stream().sorted().toList().get((busyNanos.size() - 1) / 2);
    typical += median;
    steps++;
    for (int rank = 0; rank < busy.length; rank++) {
      busy[rank] += busyNanos.get(rank);
      slowSteps[rank] += busyNanos.get(rank) > SLOWER * median ? 1 : 0;
    }
    if (steps < LEAST_STEPS || Arrays.stream(busy).max().orElseThrow() < LEAST_NANOS) {
      return List.of();
    }
    List<String> warnings = new ArrayList<>();
    for (int rank = 0; rank < busy.length; rank++) {
      if (slowSteps[rank] >= USUALLY * steps && named.add(rank)) {
        warnings.add(
            String.format(
                Locale.ROOT,
                "%s is a straggler: it works %.1f ms per step and the others %.1f ms, so they wait for it",
                members.get(rank),
                busy[rank] / 1e6 / steps,
                typical / 1e6 / steps));
      }
    }
    Arrays.fill(slowSteps, 0);
    Arrays.fill(busy, 0);
    typical = 0;
    steps = 0;
    return warnings;
  }
}
