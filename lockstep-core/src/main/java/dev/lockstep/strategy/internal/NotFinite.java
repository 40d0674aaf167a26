package dev.lockstep.strategy.internal;

import dev.lockstep.LockstepException;

/** Thrown by every replica together, before the weights change. */
final class NotFinite extends LockstepException {
  NotFinite(String what) {
    super(
        what
            + ". The weights were left as they were. Lower the learning rate, clip the gradients, or look for extreme values in the data.");
  }
}
