package dev.lockstep.comm.internal;

import java.util.List;

/**
 * One rank, as the others know it.
 *
 * @param address where it accepts Gloo's connections
 * @param cpus those that it was allowed when it joined
 */
public record Member(int rank, String host, String address, long pid, List<Integer> cpus) {
  @Override
  public String toString() {
    return "rank " + rank + " on " + host;
  }
}
