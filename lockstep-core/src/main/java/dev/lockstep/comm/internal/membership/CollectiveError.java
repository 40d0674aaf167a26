package dev.lockstep.comm.internal.membership;

import dev.lockstep.BadInputException;
import dev.lockstep.LockstepException;

/** An error that all ranks arrive at together. It names the ranks itself, and would recur. */
public class CollectiveError extends LockstepException {
  public static final String SAME_CALLS = "Every rank must make the same calls in the same order.";

  public CollectiveError(String message) {
    super(message);
  }

  /** The same, for a fault in the job or its data. */
  public static BadInputException ofInput(String message) {
    return new BadInputException(message, new CollectiveError(message));
  }
}
