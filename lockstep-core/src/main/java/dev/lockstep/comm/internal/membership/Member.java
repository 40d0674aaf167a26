package dev.lockstep.comm.internal.membership;

import java.util.LinkedHashMap;
import java.util.List;
import java.util.stream.Collectors;

/**
 * One rank, as the others know it.
 *
 * @param address where it accepts Gloo's connections
 * @param cpus those that it was allowed when it joined
 * @param restarts how many of the job's it knows of
 */
public record Member(
    int rank, String host, String address, long pid, List<Integer> cpus, int restarts) {
  public Member at(String other) {
    return new Member(rank, host, other, pid, cpus, restarts);
  }

  /** Each host's members, in the order of their first. */
  public static List<List<Member>> byHost(List<Member> members) {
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
