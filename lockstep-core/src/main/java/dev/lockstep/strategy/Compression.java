package dev.lockstep.strategy;

/** The form in which gradients travel between processes. The narrow types round them. */
public enum Compression {
  NONE,
  /** Keeps three digits, for values from 6e-5 to 65,504. */
  FP16,
  /** Keeps two digits, over the whole range of float32. */
  BF16,
  /**
   * Sends each large matrix as two thin factors, and carries what those leave out over to the next
   * step. One process does the same, so that the layout does not change the training. It takes one
   * more copy of the weights, and is for CPUs.
   */
  POWERSGD
}
