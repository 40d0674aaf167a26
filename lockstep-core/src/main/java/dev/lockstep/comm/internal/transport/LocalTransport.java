package dev.lockstep.comm.internal.transport;

import dev.lockstep.tensor.Tensor;

/** The transport of a group of one. */
public final class LocalTransport implements Transport {
  @Override
  public int rank() {
    return 0;
  }

  @Override
  public int size() {
    return 1;
  }

  @Override
  public void allReduce(Tensor values, Op op) {}

  @Override
  public void broadcast(Tensor values, int root) {}

  @Override
  public Tensor allGather(Tensor values) {
    return values.copy().unsqueeze(0);
  }

  @Override
  public Tensor allToAll(Tensor values, long[] sent, long[] received) {
    return values.copy();
  }
}
