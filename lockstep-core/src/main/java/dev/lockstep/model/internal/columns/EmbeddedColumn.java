package dev.lockstep.model.internal.columns;

import java.util.OptionalDouble;

/**
 * A column that a network of its own turns into a vector, which a model takes among its dense
 * values.
 */
public interface EmbeddedColumn extends Column {
  /** The width of that vector. */
  int embedding();

  /**
   * Roughly the floating-point operations of that network for one row, where they are many times
   * its weights.
   */
  default double operations() {
    return 0;
  }

  /** The learning rate that suits the network, if it was pretrained. */
  default OptionalDouble fineTuningRate() {
    return OptionalDouble.empty();
  }
}
