package dev.lockstep.comm.internal.regrouping;

import dev.lockstep.cluster.internal.Placement;
import dev.lockstep.comm.internal.membership.Failure;
import dev.lockstep.comm.internal.membership.Member;
import dev.lockstep.internal.Token;
import java.util.List;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Places one process in each group of a job that outlives its ranks. Ranks that have trained come
 * first, in their old order. It never lets two groups exist side by side.
 */
public interface Arbiter extends AutoCloseable {
  /** Whether the job has gone on from its first group, so that {@link #next} must find a place. */
  boolean isUnderWay();

  /**
   * Waits for a place in the next group, and throws if there is to be none.
   *
   * @param cause what ended the last group or meeting; null if nothing failed
   */
  Placement next(@Nullable Failure cause);

  /** All ranks of a new group call it. {@code gather} gives every rank's bytes. */
  default void formed(Member own, Token secret, Function<byte[], List<byte[]>> gather) {}

  /** This process trains, and from now on can outlive a peer. */
  void training();

  /** Whether the group is to end after this step, so that ranks can join or leave. */
  boolean wantsChange();

  /** Whether it has left out a rank that fell silent between two groups, and may still be there. */
  default boolean hasLeftOutSilentRank() {
    return false;
  }

  /** Whether it tells the user of a loss itself. */
  boolean reportsLosses();

  @Override
  void close();
}
