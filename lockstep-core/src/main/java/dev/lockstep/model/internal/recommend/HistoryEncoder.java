package dev.lockstep.model.internal.recommend;

import dev.lockstep.model.internal.encoders.PackedTokens;
import dev.lockstep.nn.Module;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.Tensors;

/**
 * Gives each event of some histories a vector, from it and those before it, to compare with the
 * items'.
 */
abstract class HistoryEncoder extends Module {
  /**
   * @param items {@code [events, width]}
   * @param users the columns of each history's user, as they are stored
   */
  abstract Tensor states(Tensor items, PackedTokens events, Tensors users);
}
