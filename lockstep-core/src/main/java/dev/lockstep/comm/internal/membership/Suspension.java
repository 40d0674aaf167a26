package dev.lockstep.comm.internal.membership;

import dev.lockstep.LockstepException;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Where training was stopped early, and by what. It travels in parts, since a launcher that has
 * signalled its ranks knows the reason better than they do.
 *
 * @param unit what {@code step} counts: "step", or "trial" in a search
 * @param by such as "the deadline"; null on a rank that was only outvoted
 * @param checkpoint its folder, or null on a rank that writes none
 */
public record Suspension(String unit, long step, @Nullable String by, @Nullable String checkpoint) {
  /** Whether it may be the effect of a SIGTERM to every rank. */
  public boolean mayFollowTermination() {
    return by == null || by.equals("SIGTERM");
  }

  public Suspension by(String reason) {
    return new Suspension(unit, step, reason, checkpoint);
  }

  public Failure toFailure() {
    String reason = Objects.requireNonNullElse(by, "another rank's request");
    String saved = checkpoint == null ? "" : "; the checkpoint is " + checkpoint;
    String message = "stopped after " + unit + " " + step + " by " + reason + saved;
    return new Failure(Failure.Kind.STOPPED, 0, message, "", this);
  }

  /** A {@link dev.lockstep.StoppedException}. */
  public LockstepException toException() {
    return toFailure().toException(false, null);
  }
}
