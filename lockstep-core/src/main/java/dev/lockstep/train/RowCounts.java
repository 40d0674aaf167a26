package dev.lockstep.train;

import dev.lockstep.comm.internal.Group;
import dev.lockstep.data.Dataset;
import dev.lockstep.internal.Packet;
import dev.lockstep.strategy.internal.threads.Workers;
import java.util.Arrays;
import java.util.Map;

/** Counts a dataset's rows over all ranks. */
final class RowCounts {
  private static final String PURPOSE = "the count of a partitioned dataset's rows";

  private RowCounts() {}

  /** For a rank, outside its replicas. All ranks call it. */
  static long total(Dataset data, Group group) {
    return Arrays.stream(byRank(data, group)).sum();
  }

  /** As {@link #byPartition}, for a rank. */
  static long[] byRank(Dataset data, Group group) {
    group.agree(Map.of("the data", data.isPartition() ? "partitioned" : "whole"));
    return data.isPartition()
        ? group.gather(PURPOSE, new Packet().put(data.size()).bytes()).stream()
            .mapToLong(bytes -> new Packet.Reader(bytes).whole())
            .toArray()
        : new long[] {data.size()};
  }

  /**
   * For a replica: each rank's rows of partitioned data, or else just the dataset's. All call it.
   */
  static long[] byPartition(Dataset data, Workers workers) {
    return data.isPartition()
        ? workers.gatherByRank(PURPOSE, new Packet().put(data.size())).stream()
            .mapToLong(Packet.Reader::whole)
            .toArray()
        : new long[] {data.size()};
  }

  /** The same on every rank, and on any layout. */
  static String describe(Dataset data, long total) {
    String fingerprint = data.isPartition() ? "" : data.fingerprint();
    return total + " rows" + (fingerprint.isEmpty() ? "" : " with the fingerprint " + fingerprint);
  }
}
