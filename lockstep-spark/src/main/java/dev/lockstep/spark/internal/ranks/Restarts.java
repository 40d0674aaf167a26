package dev.lockstep.spark.internal.ranks;

import dev.lockstep.comm.internal.membership.Failure;
import dev.lockstep.internal.Notice;
import dev.lockstep.internal.Spelling;
import java.util.function.Consumer;

/** Decides whether a job that has failed starts again. */
final class Restarts {
  private Restarts() {}

  /** Throws the failure, unless a restart may help and one is left. */
  static void allow(Failure failure, int used, int most, Consumer<Notice> notes) {
    if (!failure.isTransient() || used >= most) {
      throw (failure.isTransient() && most > 0
              ? failure.withMessage(
                  failure.message()
                      + "\nThe job has used its "
                      + Spelling.count(most, "restart")
                      + ".")
              : failure)
          .toException(false, null);
    }
    notes.accept(Notice.ofLines(Notice.Level.WARNING, failure.message()));
    notes.accept(Notice.info("restart " + (used + 1) + " of " + most));
  }
}
