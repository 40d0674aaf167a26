package dev.lockstep.data.internal;

import dev.lockstep.BadInputException;
import dev.lockstep.LockstepException;

/** Marks an exception whose message names the row that could not be made. */
public final class RowFailure extends RuntimeException {
  private RowFailure(Throwable cause) {
    super(cause);
  }

  public static RuntimeException of(long row, RuntimeException e) {
    if (namesRow(e)) {
      return e;
    }
    String message =
        "row " + row + ": " + (e instanceof LockstepException ? e.getMessage() : e.toString());
    return e instanceof BadInputException
        ? new BadInputException(message, new RowFailure(e))
        : new LockstepException(message, new RowFailure(e));
  }

  public static boolean namesRow(Throwable e) {
    return e.getCause() instanceof RowFailure;
  }
}
