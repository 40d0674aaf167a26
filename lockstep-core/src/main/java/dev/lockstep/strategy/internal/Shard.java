package dev.lockstep.strategy.internal;

import java.util.List;

/** The part of the weights that one replica adds the gradients of, and updates. */
interface Shard {
  /** Adds up this part's gradients, in the order given. Returns the square of their norm. */
  double reduce(List<Contribution> contributions);

  /**
   * Applies the optimizer to what {@link #reduce} found used, with its gradient times {@code clip}.
   */
  void update(double clip, double rate);
}
