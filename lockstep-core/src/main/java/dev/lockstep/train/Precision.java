package dev.lockstep.train;

/**
 * The type in which a training step's products are computed. Weights, gradients, losses and the
 * optimizer stay float32, and so does validation.
 */
public enum Precision {
  FP32,
  /** On a CPU it is faster only with bf16 instructions, and far slower without. */
  BF16,
  /** On GPUs only. The loss is scaled, and a step whose gradient overflows is skipped by all. */
  FP16
}
