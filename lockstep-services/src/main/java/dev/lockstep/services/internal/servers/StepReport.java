package dev.lockstep.services.internal.servers;

import dev.lockstep.internal.Packet;
import dev.lockstep.metrics.internal.LossTotals;
import java.util.Map;
import java.util.TreeMap;

/**
 * What a replica tells the chief of a step.
 *
 * @param program tells the user whether its step is planned; empty until it has had rows
 * @param buffers the sums of each buffer's update, by its index
 */
@SuppressWarnings("ArrayRecordComponent") // Never compared.
record StepReport(
    LossTotals loss,
    long rows,
    double norm,
    WorkQueue.Seat seat,
    byte[] timeline,
    String program,
    Map<Integer, double[]> buffers) {
  static StepReport read(byte[] bytes) {
    Packet.Reader in = new Packet.Reader(bytes);
    StepReport report =
        new StepReport(
            LossTotals.read(in),
            in.whole(),
            in.number(),
            new WorkQueue.Seat((int) in.whole(), (int) in.whole()),
            in.bytes(),
            in.text(),
            new TreeMap<>());
    while (in.hasMore()) {
      report.buffers.put((int) in.whole(), in.numbers());
    }
    return report;
  }

  byte[] bytes() {
    Packet out =
        loss.write(new Packet())
            .put(rows)
            .put(norm)
            .put(seat.rank())
            .put(seat.replica())
            .put(timeline)
            .put(program);
    buffers.forEach((index, sums) -> out.put(index.longValue()).put(sums));
    return out.bytes();
  }
}
