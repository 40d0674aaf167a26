package dev.lockstep.comm.internal.regrouping;

import dev.lockstep.comm.internal.membership.Failure;
import org.jspecify.annotations.Nullable;

/**
 * What a process tells our launcher of itself. Each one replaces the one before.
 *
 * @param generation that of the last group that it was placed in; the first is 0
 * @param hasTrained whether it can carry the run into another group
 * @param takesNewcomers whether a process that is started late can join its program
 * @param cause while it waits, what ended its group or meeting; null if nothing failed
 * @param address where it has the group meet, if it is rank 0; otherwise empty
 */
public record RankStatus(
    Stage stage,
    int generation,
    boolean hasTrained,
    boolean takesNewcomers,
    @Nullable Failure cause,
    String address) {
  /** That of a process which has said nothing yet, or has finished. */
  public static final RankStatus AWAY = new RankStatus(Stage.AWAY, 0, false, false, null, "");

  /** What a process does when a peer is lost. */
  public enum Stage {
    /** It fails too. */
    AWAY,
    /** It waits for the next group. */
    IN_GROUP,
    /** It waits already. */
    WAITING
  }
}
