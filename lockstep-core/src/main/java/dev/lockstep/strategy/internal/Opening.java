package dev.lockstep.strategy.internal;

import dev.lockstep.internal.Packet;
import dev.lockstep.metrics.internal.LossTotals;
import java.util.List;

/**
 * What one or more workers know of a step once forward has run.
 *
 * @param rate the first worker's learning rate
 * @param votes the union of their {@link Votes}
 */
record Opening(LossTotals loss, long rows, double rate, int votes) {
  static Opening of(List<Opening> parts) {
    LossTotals loss = new LossTotals();
    long rows = 0;
    int votes = 0;
    for (Opening part : parts) {
      loss.add(part.loss);
      rows += part.rows;
      votes |= part.votes;
    }
    return new Opening(loss, rows, parts.get(0).rate, votes);
  }

  static Opening read(Packet.Reader in) {
    return new Opening(LossTotals.read(in), in.whole(), in.number(), (int) in.whole());
  }

  Packet write(Packet out) {
    return loss.write(out).put(rows).put(rate).put(votes);
  }
}
