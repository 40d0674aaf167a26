package dev.lockstep.comm.internal;

import java.util.LinkedHashMap;
import java.util.List;
import java.util.stream.Collectors;

/**
 * One rank, as the others know it.
 *
 * @param address where it accepts Gloo's connections
 * @param cpus those that it was allowed when it joined
 */
public record Member(int rank, String host, String address, long pid, List<Integer> cpus) {
  /** Each host's members, in the order of their first. */
  static List<List<Member>> byHost(List<Member> members) {
    return List.copyOf(
        members.stream()
            .collect(Collectors.groupingBy(Member::host, LinkedHashMap::new, Collectors.toList()))
            .values());
  }

  @Override
  public String toString() {
    return "rank " + rank + " on " + host;
  }
}
