package dev.lockstep.cli;

import dev.lockstep.LockstepException;
import dev.lockstep.cluster.internal.Variables;
import dev.lockstep.comm.internal.membership.Failure;
import dev.lockstep.comm.internal.membership.ForeignLauncher;
import dev.lockstep.internal.Daemons;
import dev.lockstep.launch.internal.RankMain;
import java.io.PrintWriter;
import java.time.Duration;

/**
 * Turns the exception that ended a command into a message, once for the whole job, and an exit
 * status.
 */
final class Outcome {
  /** A launcher may kill all ranks when the first exits, so the one that reports goes first. */
  private static final Duration ECHO_DELAY = Duration.ofSeconds(2);

  private Outcome() {}

  static int of(Exception e, PrintWriter err, boolean verbose) {
    if (verbose) {
      e.printStackTrace(err);
    }
    if (RankMain.isLaunched()) {
      return RankMain.report(e);
    }
    Failure failure = Failure.of(e, 0, "");
    if (Failure.isEcho(e)) {
      Daemons.pause(ECHO_DELAY);
      return failure.kind().exitStatus();
    }
    String whose = e instanceof LockstepException ? "" : "internal error: ";
    err.println("lockstep: " + whose + failure.message());
    if (!verbose && !failure.trace().isEmpty()) {
      err.println(failure.trace());
    }
    if (failure.kind() == Failure.Kind.SILENT) {
      ForeignLauncher.endStep(Variables.ofProcess());
    }
    return failure.kind().exitStatus();
  }
}
