package dev.lockstep.train;

import dev.lockstep.data.Dataset;
import java.util.Map;

/**
 * Your own validation, in place of the loss and metrics. All replicas call it together, with their
 * models in evaluation mode and no gradients. Combine their findings with {@link Replica#sum}.
 */
@FunctionalInterface
public interface Validation {
  /** Replica 0's values are reported, each with the prefix {@code val_}. */
  Map<String, Double> validate(Replica replica, Dataset data);
}
