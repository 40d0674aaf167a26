package dev.lockstep.train.internal.checkpoint;

import dev.lockstep.comm.internal.Group;
import dev.lockstep.strategy.internal.reduce.Votes;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/** How far a rank's run has come, and what has been asked of it. Any thread may use it. */
public final class RunControl {
  private final AtomicReference<@Nullable String> suspension = new AtomicReference<>();
  private volatile boolean checkpointWanted;
  private volatile boolean stopped;
  private volatile boolean regrouping;
  private volatile long steps;

  public long steps() {
    return steps;
  }

  public void setSteps(long steps) {
    this.steps = steps;
  }

  public void stop() {
    stopped = true;
  }

  public void suspend(String reason) {
    suspension.compareAndSet(null, reason);
  }

  /** Has the ranks leave their group after the current step. */
  public void regroup() {
    regrouping = true;
  }

  public void wantCheckpoint(boolean wanted) {
    checkpointWanted = wanted;
  }

  /** What this rank asks of all. Rank 0 saves without asking. */
  public int votes(int rank) {
    return (stopped ? Votes.STOP : 0)
        | (isSuspending() ? Votes.SUSPEND : 0)
        | (regrouping ? Votes.REGROUP : 0)
        | (checkpointWanted && rank > 0 ? Votes.CHECKPOINT : 0);
  }

  /** The votes of all ranks, which all call it. */
  public int gatherVotes(Group ranks) {
    int votes = 0;
    for (byte[] each :
        ranks.gather("the trainer's loop", new byte[] {(byte) votes(ranks.rank())})) {
      votes |= each[0];
    }
    return votes;
  }

  public boolean isSuspending() {
    return suspension.get() != null;
  }

  /** Null on a rank that was only outvoted. */
  @Nullable String suspension() {
    return suspension.get();
  }

  boolean isStopped() {
    return stopped;
  }

  boolean wantsCheckpoint() {
    return checkpointWanted;
  }
}
