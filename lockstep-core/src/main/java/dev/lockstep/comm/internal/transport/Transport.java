package dev.lockstep.comm.internal.transport;

import dev.lockstep.tensor.Scope;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.internal.Gpus;
import dev.lockstep.tensor.internal.ops.DeviceTensors;
import dev.lockstep.tensor.internal.ops.TensorBytes;
import java.util.List;

/**
 * Moves contiguous tensors between the ranks of a group, and blocks until it has. It checks
 * nothing: a call that differs between ranks can abort the process, so its group compares them
 * first.
 */
public interface Transport {
  enum Op {
    SUM,
    MIN,
    MAX
  }

  /** In place. */
  void allReduce(Tensor values, Op op);

  /** In place. */
  default Tensor sum(Tensor values) {
    allReduce(values, Op.SUM);
    return values;
  }

  /** In place. */
  void broadcast(Tensor values, int root);

  /** Every rank's one-dimensional values, which are equally many, as the rows of a new matrix. */
  Tensor allGather(Tensor values);

  /** Sends so many elements to each rank in turn, and gives those received, end to end. */
  Tensor allToAll(Tensor values, long[] sent, long[] received);

  /** Broadcasts into a tensor of any layout and device, as bytes, since Gloo lacks some types. */
  default Tensor overwrite(Tensor values, int root) {
    try (Scope scope = Scope.open()) {
      Tensor flat = DeviceTensors.toHost(values.detach()).contiguous();
      broadcast(TensorBytes.of(flat), root);
      if (!values.isContiguous() || Gpus.holds(values)) {
        values.detach().copyFrom(flat);
      }
    }
    return values;
  }

  /** One-dimensional values, lengthened with zeros. */
  static Tensor padded(Tensor values, long length) {
    return values.numel() == length
        ? values
        : Tensor.cat(List.of(values, Tensor.full(0, values.dtype(), length - values.numel())), 0);
  }
}
