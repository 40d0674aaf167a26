package dev.lockstep.comm;

/** How the ranks' values are combined, element by element. */
public enum Reduction {
  SUM,
  /** For floating-point tensors. */
  MEAN,
  MIN,
  MAX
}
