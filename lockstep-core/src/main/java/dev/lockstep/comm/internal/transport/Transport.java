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

  /** This process's number among those that the transport connects. */
  int rank();

  int size();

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

  /**
   * Leaves in each rank's own part its sum over all ranks, and in the others anything. With {@link
   * #allGatherParts} it sends what an all-reduce does, while Gloo's own reduce-scatter sends that
   * much alone.
   *
   * @param parts one-dimensional, by rank, and of the same lengths on all ranks
   */
  default void reduceScatter(List<Tensor> parts) {
    new PartExchange(this, parts, size())
        .run((from, to) -> to, (sum, term) -> sum.addInPlace(term, 1));
  }

  /** Overwrites each of the other ranks' parts with that rank's. */
  default void allGatherParts(List<Tensor> parts) {
    new PartExchange(this, parts, size()).run((from, to) -> from, Tensor::copyFrom);
  }

  /** As {@link #allGatherParts}, on rank 0 alone. */
  default void gather(List<Tensor> parts) {
    new PartExchange(this, parts, size())
        .run((from, to) -> to == 0 ? from : PartExchange.NONE, Tensor::copyFrom);
  }

  /** Overwrites each rank's own part with what rank 0 has there. */
  default void scatter(List<Tensor> parts) {
    new PartExchange(this, parts, size())
        .run((from, to) -> from == 0 ? to : PartExchange.NONE, Tensor::copyFrom);
  }

  /**
   * Overwrites one rank's one-dimensional values with another's. All ranks call it, with equally
   * many.
   */
  default void send(Tensor values, int sender, int receiver) {
    new PartExchange(this, List.of(values), 1)
        .run(
            (from, to) -> from == sender && to == receiver ? 0 : PartExchange.NONE,
            Tensor::copyFrom);
  }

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
