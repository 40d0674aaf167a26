package dev.lockstep.comm.internal.regrouping;

import java.util.Collection;
import java.util.List;
import java.util.Set;

/**
 * The processes of one group, in the order of their ranks.
 *
 * @param generation higher than that of every group that any of them has been in
 */
record Roster(long generation, List<Voter> voters) {
  /**
   * One start of one process, and where it answers.
   *
   * @param port 0 for one that has been in no group yet
   */
  record Voter(String id, String address, int port) {}

  /** -1 if it is not listed. */
  int rankOf(String id) {
    return ids().indexOf(id);
  }

  List<String> ids() {
    return voters.stream().map(Voter::id).toList();
  }

  /** Whether more than half of its processes are among these. */
  boolean hasMajorityIn(Collection<String> present) {
    return 2 * ids().stream().filter(Set.copyOf(present)::contains).count() > voters.size();
  }
}
