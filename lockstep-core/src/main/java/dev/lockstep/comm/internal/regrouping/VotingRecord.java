package dev.lockstep.comm.internal.regrouping;

import java.util.ArrayList;
import java.util.List;

/** The groups that bind one process in an {@link Election}. Any thread may use it. */
final class VotingRecord {
  private Roster formed = new Roster(-1, List.of());

  /** Those that it has agreed to since, oldest first. */
  private final List<Roster> open = new ArrayList<>();

  /** The last group of which it knows that all ranks have met. It need not be among them. */
  synchronized Roster formed() {
    return formed;
  }

  /** The last group that it has agreed to, or knows to have formed. */
  synchronized Roster latest() {
    return open.isEmpty() ? formed : open.get(open.size() - 1);
  }

  long generation() {
    return latest().generation();
  }

  synchronized void noteFormed(Roster group) {
    if (group.generation() > formed.generation()) {
      formed = group;
      open.removeIf(each -> each.generation() <= group.generation());
    }
  }

  /** False if it may not. */
  synchronized boolean agreeTo(Roster group) {
    return group.generation() > generation()
        && formed.hasMajorityIn(group.ids())
        && open.stream().allMatch(each -> each.hasMajorityIn(group.ids()))
        && open.add(group);
  }

  synchronized boolean hasOpenAgreement() {
    return !open.isEmpty();
  }
}
