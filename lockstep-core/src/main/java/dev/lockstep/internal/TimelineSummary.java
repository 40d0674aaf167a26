package dev.lockstep.internal;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** What has been drained from one replica's {@link Timeline}, perhaps in another process. */
@SuppressWarnings("EnumOrdinal") // Phases are numbered only within one run.
public final class TimelineSummary {
  /** Times are on this process's {@link System#nanoTime}. */
  public record Span(Timeline.Phase phase, long start, long end) {}

  private final int rank;
  private final int replica;
  private final List<long[]> spans = new ArrayList<>();
  private long[] totals = new long[Timeline.Phase.values().length];
  private long origin = Long.MAX_VALUE;

  public TimelineSummary(int rank, int replica) {
    this.rank = rank;
    this.replica = replica;
  }

  /** {@code now} is when it was drained, or soon after. The least delay sets the clocks. */
  public void add(byte[] drained, long now) {
    Packet.Reader in = new Packet.Reader(drained);
    origin = Math.min(origin, now - in.whole());
    totals = in.wholes();
    long[] more = in.wholes();
    if (more.length > 0) {
      spans.add(more);
    }
  }

  public int rank() {
    return rank;
  }

  public int replica() {
    return replica;
  }

  public double seconds(Timeline.Phase phase) {
    return totals[phase.ordinal()] / 1e9;
  }

  public double seconds() {
    return Arrays.stream(totals).sum() / 1e9;
  }

  /** All but the first, whose start is not known. */
  public List<Span> spans() {
    long[] all = spans.stream().flatMapToLong(Arrays::stream).toArray();
    Timeline.Phase[] phases = Timeline.Phase.values();
    List<Span> ended = new ArrayList<>();
    for (int i = 1; i < all.length; i++) {
      Timeline.Phase phase = phases[(int) (all[i] & ((1 << Timeline.PHASE_BITS) - 1))];
      long start = origin + (all[i - 1] >> Timeline.PHASE_BITS);
      ended.add(new Span(phase, start, origin + (all[i] >> Timeline.PHASE_BITS)));
    }
    return ended;
  }
}
