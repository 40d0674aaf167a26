package dev.lockstep.strategy.internal.reduce;

import dev.lockstep.strategy.internal.weights.LossScale;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.function.Supplier;

/** The work that a replica has given its GPU and not waited for. On the CPU there is none. */
public interface DeviceQueue {
  DeviceQueue NONE = new DeviceQueue() {};

  /** What the losses are multiplied by, if anything. */
  default Optional<LossScale> lossScale() {
    return Optional.empty();
  }

  /**
   * Replicas with weights of their own copy what a checkpoint or a listener has written to the
   * first one's. All call it.
   */
  default void follow() {}

  /** Throws if an earlier step is known not to have been finite. */
  default void beforeStep() {}

  /** Waits until all steps have been carried out, and throws if one was not finite. */
  default void settle() {}

  /**
   * Last in a run, however that ends. Waits for the steps, and takes those that were skipped as not
   * finite out of all counts. Returns the first of them.
   */
  default OptionalLong finish() {
    return OptionalLong.empty();
  }

  /** Runs work that copies to the GPU on a thread other than the replica's. */
  default <T> T prefetching(Supplier<T> work) {
    return work.get();
  }
}
