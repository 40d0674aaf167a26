package dev.lockstep.strategy.internal.threads;

import dev.lockstep.comm.internal.Group;
import dev.lockstep.internal.Packet;
import dev.lockstep.internal.Require;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Iterator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;

/** All replicas of all ranks, as one replica sees them. They are numbered by rank, then replica. */
public final class Workers {
  /** The purpose of all meetings within a step. */
  public static final String STEP = "step";

  private static final String SHARED_SUM = "a synchronised batch norm";

  private final Group group;
  private final ReplicaBarrier barrier;
  private final List<Integer> replicasByRank;
  private final int replica;
  private final int worker;
  private final int count;

  public Workers(Group group, ReplicaBarrier barrier, List<Integer> replicasByRank, int replica) {
    this.group = group;
    this.barrier = barrier;
    this.replicasByRank = replicasByRank;
    this.replica = replica;
    worker = replica + before(group.rank(), replicasByRank);
    count = before(replicasByRank.size(), replicasByRank);
  }

  /** How many workers the ranks below this one have. */
  public static int before(int rank, List<Integer> replicasByRank) {
    return replicasByRank.stream().limit(rank).mapToInt(Integer::intValue).sum();
  }

  public Group group() {
    return group;
  }

  public ReplicaBarrier barrier() {
    return barrier;
  }

  /** This worker's number within its rank. */
  public int replica() {
    return replica;
  }

  public int worker() {
    return worker;
  }

  public int count() {
    return count;
  }

  /** Every worker's packet, in worker order. */
  public List<Packet.Reader> gather(String purpose, Packet own) {
    List<byte[]> local = barrier.exchange(replica, purpose, own.bytes());
    List<byte[]> all =
        group.size() == 1
            ? local
            : barrier.fromFirst(replica, purpose, () -> acrossRanks(purpose, local));
    return Packet.readers(all);
  }

  /** The packet of each rank's replica 0, in rank order. */
  public List<Packet.Reader> gatherByRank(String purpose, Packet own) {
    return Packet.readers(
        barrier.fromFirst(replica, purpose, () -> group.gather(purpose, own.bytes())));
  }

  /**
   * Adds up values during forward or backward, with workers that {@link #serveSums} or do likewise.
   */
  public double[] sharedSum(double[] values) {
    double[] total = new double[values.length];
    for (Packet.Reader each : gather(SHARED_SUM, new Packet().put(values))) {
      if (each.hasMore()) {
        double[] part = each.numbers();
        Require.that(
            part.length == total.length,
            "all workers must run the same synchronised batch norms in the same order");
        Arrays.setAll(total, i -> total[i] + part[i]);
      }
    }
    return total;
  }

  /**
   * Adds nothing to the others' sums until all are done. That is the part of a worker with no rows.
   */
  public void serveSums() {
    boolean asked = true;
    while (asked) {
      asked = gather(SHARED_SUM, new Packet()).stream().anyMatch(Packet.Reader::hasMore);
    }
  }

  /** The ranks that have a worker which says so. */
  public List<String> ranksWhere(boolean own) {
    Iterator<Packet.Reader> all = gather(STEP, new Packet().put(own ? 1 : 0)).iterator();
    Set<String> names = new LinkedHashSet<>();
    for (int rank = 0; rank < replicasByRank.size(); rank++) {
      for (int left = replicasByRank.get(rank); left > 0; left--) {
        if (all.next().whole() == 1) {
          names.add(group.members().get(rank).toString());
        }
      }
    }
    return List.copyOf(names);
  }

  private List<byte[]> acrossRanks(String purpose, List<byte[]> local) {
    Packet packed = new Packet();
    local.forEach(packed::put);
    List<byte[]> all = new ArrayList<>();
    for (byte[] rank : group.gather(purpose, packed.bytes())) {
      for (Packet.Reader in = new Packet.Reader(rank); in.hasMore(); ) {
        all.add(in.bytes());
      }
    }
    return all;
  }
}
