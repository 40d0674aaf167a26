package dev.lockstep.spark;

import java.io.Serializable;

/**
 * Makes one part of a training, on the driver and on the executors, as often as it is needed. It is
 * serialised with all that it captures.
 */
@FunctionalInterface
public interface Factory<T> extends Serializable {
  T create(Config config);
}
