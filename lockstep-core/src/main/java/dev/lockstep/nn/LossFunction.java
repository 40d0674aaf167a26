package dev.lockstep.nn;

import dev.lockstep.tensor.Tensor;

/** Compares an output with its labels. Replicas call one instance at the same time. */
@FunctionalInterface
public interface LossFunction {
  Loss apply(Tensor output, Tensor labels);
}
