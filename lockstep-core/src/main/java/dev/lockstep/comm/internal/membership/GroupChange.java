package dev.lockstep.comm.internal.membership;

import dev.lockstep.LockstepException;

/** Unwinds every rank after the same step, so that they can meet again as more or fewer. */
public final class GroupChange extends LockstepException {
  public GroupChange() {
    super("the job's ranks are changing");
  }
}
