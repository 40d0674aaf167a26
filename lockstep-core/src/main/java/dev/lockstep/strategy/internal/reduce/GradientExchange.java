package dev.lockstep.strategy.internal.reduce;

import dev.lockstep.comm.internal.Group;
import dev.lockstep.strategy.internal.threads.Workers;
import dev.lockstep.strategy.internal.weights.StateShares;
import dev.lockstep.tensor.DType;
import dev.lockstep.tensor.Scope;
import dev.lockstep.tensor.Tensor;
import java.util.BitSet;
import java.util.List;

/**
 * How the dense gradient crosses the ranks. The replicas of a rank share one, and a step calls its
 * methods in the order in which they stand here. After the last, the store's gradient has the sum,
 * at least in this rank's partition.
 */
interface GradientExchange {
  /** Inside a call of the group, once the replicas have added up this part of the flat gradient. */
  void send(Tensor bucket);

  /** All replicas call it, once all buckets have been sent. */
  default void complete(Workers workers, BitSet used) {}

  /** What this replica adds to the sum's norm, given the dense gradients that it is to apply. */
  default List<Tensor> measured(Workers workers, List<Tensor> applied) {
    return applied;
  }

  /** Whether each rank measures only its share of the sum, and not all of it. */
  default boolean dividesNorm() {
    return false;
  }

  /** All replicas call it, once the step is sure to be taken. */
  default void commit(Workers workers, BitSet used) {}

  /** Every rank gets the whole sum. */
  record AllReduce(Group group, DType wire) implements GradientExchange {
    @Override
    public void send(Tensor bucket) {
      if (wire == DType.FLOAT32) {
        group.transport().sum(bucket);
        return;
      }
      try (Tensor narrow = bucket.to(wire)) {
        bucket.copyFrom(group.transport().sum(narrow));
      }
    }
  }

  /**
   * Each rank gets the sum of its share, for half the bytes. The other half is the weights that it
   * then publishes.
   */
  record ReduceScatter(Group group, DType wire, StateShares shares) implements GradientExchange {
    @Override
    public void send(Tensor bucket) {
      try (Scope scope = Scope.open()) {
        List<Tensor> sent = shares.parts(wire == DType.FLOAT32 ? bucket : bucket.to(wire));
        group.transport().reduceScatter(sent);
        if (wire != DType.FLOAT32) {
          shares.parts(bucket).get(group.rank()).copyFrom(sent.get(group.rank()));
        }
      }
    }

    @Override
    public boolean dividesNorm() {
      return true;
    }
  }
}
