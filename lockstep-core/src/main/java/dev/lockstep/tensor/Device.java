package dev.lockstep.tensor;

/** Where a model is trained or run. */
public enum Device {
  /** On GPUs if every rank has a usable one, and otherwise on the CPU. */
  AUTO,
  CPU,
  /** On NVIDIA GPUs; it is an error if there is none. */
  CUDA
}
