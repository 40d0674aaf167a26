package dev.lockstep.comm.internal.transport;

import dev.lockstep.tensor.Tensor;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A transport in which one rank per host crosses the network, for all of that host's.
 *
 * @param hosts each host's ranks
 * @param leaders the first rank of each host; null on the other ranks
 * @param flat all ranks, for what has nothing to combine
 */
public record HierarchicalTransport(
    List<List<Integer>> hosts, Transport local, @Nullable Transport leaders, Transport flat)
    implements Transport {
  @Override
  public void allReduce(Tensor values, Op op) {
    local.allReduce(values, op);
    if (leaders != null) {
      leaders.allReduce(values, op);
    }
    local.broadcast(values, 0);
  }

  @Override
  public void broadcast(Tensor values, int root) {
    flat.broadcast(values, root);
  }

  @Override
  public Tensor allGather(Tensor values) {
    int most = hosts.stream().mapToInt(List::size).max().orElseThrow();
    long length = values.numel();
    Tensor own = local.allGather(values).reshape(-1);
    Tensor all =
        leaders == null
            ? Tensor.empty(values.dtype(), hosts.size(), most * length)
            : leaders.allGather(Transport.padded(own, most * length));
    local.broadcast(all, 0);
    long[] rows = new long[hosts.stream().mapToInt(List::size).sum()];
    for (int host = 0; host < hosts.size(); host++) {
      for (int place = 0; place < hosts.get(host).size(); place++) {
        rows[hosts.get(host).get(place)] = (long) host * most + place;
      }
    }
    return all.reshape((long) hosts.size() * most, length).indexSelect(0, Tensor.of(rows));
  }

  @Override
  public Tensor allToAll(Tensor values, long[] sent, long[] received) {
    return flat.allToAll(values, sent, received);
  }
}
