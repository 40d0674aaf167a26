package dev.lockstep.comm.internal.transport;

import dev.lockstep.comm.Reduction;
import dev.lockstep.comm.internal.Group;
import dev.lockstep.tensor.Tensor;

/**
 * Moves contiguous tensors between the ranks of a group, and blocks until it has. It checks
 * nothing: a call that differs between ranks can abort the process, so {@link Group} compares them
 * first.
 */
public interface Transport {
  /** In place. {@code MEAN} is not among the reductions. */
  void allReduce(Tensor values, Reduction reduction);

  /** In place. */
  void broadcast(Tensor values, int root);

  /** Every rank's one-dimensional values, which are equally many, as the rows of a new matrix. */
  Tensor allGather(Tensor values);

  /** Sends so many elements to each rank in turn, and gives those received, end to end. */
  Tensor allToAll(Tensor values, long[] sent, long[] received);
}
