package dev.lockstep.optim;

import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.Tensors;
import java.util.Map;

/**
 * An update rule. It holds settings only: the trainer owns the state, and has each replica update a
 * part of the weights. So the rule must treat each element on its own, and be thread-safe.
 */
public interface Optimizer {
  /** The rate before any schedule. */
  double learningRate();

  /** The state that is kept for every weight: each name, with the value that it starts from. */
  Map<String, Double> initialState();

  /**
   * Updates {@code weights} and {@code state} in place. All tensors are contiguous float32 of one
   * shape. {@code gradient} may be overwritten, and new tensors are freed by the caller.
   *
   * @param step how often these weights have been updated, this time included
   * @param rate the learning rate after the schedule
   */
  void update(Tensor weights, Tensor gradient, Tensors state, long step, double rate);
}
