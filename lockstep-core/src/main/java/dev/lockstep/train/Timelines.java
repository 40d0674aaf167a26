package dev.lockstep.train;

import dev.lockstep.comm.internal.Group;
import dev.lockstep.internal.Packet;
import dev.lockstep.internal.Timeline;
import dev.lockstep.internal.TimelineSummary;
import dev.lockstep.train.internal.TimelineSource;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** The timelines of one rank's replicas, and their way to rank 0. */
final class Timelines {
  private static final String PURPOSE = "the timelines";

  private final Group group;
  private final List<Timeline> byReplica;

  Timelines(Group group, int replicas) {
    this.group = group;
    byReplica = Stream.generate(Timeline::new).limit(replicas).toList();
  }

  /** For the replica's own thread. */
  void attach(int replica) {
    byReplica.get(replica).attach();
  }

  /**
   * See {@link TimelineSource#timelines}. The ranks leave a collective together, which sets their
   * clocks.
   */
  List<TimelineSummary> gather(boolean withSpans) {
    group.gather(PURPOSE, new byte[0]);
    long now = System.nanoTime();
    Packet own = new Packet();
    byReplica.forEach(timeline -> own.put(timeline.drain(withSpans)));
    List<byte[]> all = group.gather(PURPOSE, own.bytes());
    List<TimelineSummary> summaries = new ArrayList<>();
    for (int rank = 0; rank < all.size() && group.rank() == 0; rank++) {
      Packet.Reader in = new Packet.Reader(all.get(rank));
      for (int replica = 0; in.hasMore(); replica++) {
        TimelineSummary summary = new TimelineSummary(rank, replica);
        summary.add(in.bytes(), now);
        summaries.add(summary);
      }
    }
    return summaries;
  }
}
