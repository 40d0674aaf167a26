package dev.lockstep.launch.internal;

import dev.lockstep.comm.internal.membership.Failure;
import dev.lockstep.internal.Notice;
import dev.lockstep.internal.Spelling;
import java.util.function.Consumer;

/** Decides whether a job that has failed starts again. */
public final class Restarts {
  private final int most;
  private final Consumer<Notice> notes;
  private int used;

  public Restarts(int most, Consumer<Notice> notes) {
    this.most = most;
    this.notes = notes;
  }

  public int used() {
    return used;
  }

  /** Uses one for a single rank, if one is left. */
  boolean take() {
    boolean left = used < most;
    used += left ? 1 : 0;
    return left;
  }

  /**
   * Throws the failure, unless a restart may help and one is left. Otherwise it warns of the
   * failure, and returns words such as "restart 1 of 3".
   */
  public String allow(Failure failure) {
    if (!failure.isTransient() || most == 0) {
      throw failure.toException(false, null);
    } else if (used == most) {
      String count = "\nThe job has used its " + Spelling.count(most, "restart") + ".";
      throw failure.withMessage(failure.message() + count).toException(false, null);
    }
    notes.accept(Notice.ofLines(Notice.Level.WARNING, failure.message()));
    used++;
    return "restart " + used + " of " + most;
  }
}
