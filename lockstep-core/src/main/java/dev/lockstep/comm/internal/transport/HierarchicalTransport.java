package dev.lockstep.comm.internal.transport;

import dev.lockstep.tensor.Tensor;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.stream.IntStream;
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
  public int rank() {
    return flat.rank();
  }

  @Override
  public int size() {
    return flat.size();
  }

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

  @Override
  public void reduceScatter(List<Tensor> parts) {
    for (Tensor part : parts) {
      List<Tensor> toLeader =
          new ArrayList<>(Collections.nCopies(local.size(), part.narrow(0, 0, 0)));
      toLeader.set(0, part);
      local.reduceScatter(toLeader);
    }
    if (leaders != null) {
      byPlace(parts).forEach(leaders::reduceScatter);
    }
    local.scatter(neighbours().stream().map(parts::get).toList());
  }

  @Override
  public void allGatherParts(List<Tensor> parts) {
    List<Integer> neighbours = neighbours();
    local.allGatherParts(neighbours.stream().map(parts::get).toList());
    if (leaders != null) {
      byPlace(parts).forEach(leaders::allGatherParts);
    }
    IntStream.range(0, size())
        .filter(rank -> !neighbours.contains(rank))
        .forEach(rank -> local.broadcast(parts.get(rank), 0));
  }

  /**
   * The parts of each host's first rank, then of its second, and so on. A host that has no more has
   * an empty one.
   */
  private List<List<Tensor>> byPlace(List<Tensor> parts) {
    Tensor empty = parts.get(0).narrow(0, 0, 0);
    return IntStream.range(0, hosts.stream().mapToInt(List::size).max().orElseThrow())
        .mapToObj(
            place ->
                hosts.stream()
                    .map(host -> place < host.size() ? parts.get(host.get(place)) : empty)
                    .toList())
        .toList();
  }

  private List<Integer> neighbours() {
    return hosts.stream().filter(host -> host.contains(rank())).findFirst().orElseThrow();
  }
}
