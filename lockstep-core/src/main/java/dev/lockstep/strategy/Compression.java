package dev.lockstep.strategy;

/** The type in which gradients travel between processes. The narrow ones round them. */
public enum Compression {
  NONE,
  /** Keeps three digits, for values from 6e-5 to 65,504. */
  FP16,
  /** Keeps two digits, over the whole range of float32. */
  BF16
}
