package dev.lockstep.strategy.internal.reduce;

import dev.lockstep.internal.Packet;
import dev.lockstep.metrics.internal.LossTotals;
import java.util.List;

/**
 * What one or more workers know of a step once forward has run.
 *
 * @param rate the first worker's learning rate
 * @param votes the union of their {@link Votes}
 */
public record StepHeader(LossTotals loss, long rows, double rate, int votes) {
  static StepHeader of(List<StepHeader> parts) {
    LossTotals loss = new LossTotals();
    long rows = 0;
    int votes = 0;
    for (StepHeader part : parts) {
      loss.add(part.loss);
      rows += part.rows;
      votes |= part.votes;
    }
    return new StepHeader(loss, rows, parts.get(0).rate, votes);
  }

  static StepHeader read(Packet.Reader in) {
    return new StepHeader(LossTotals.read(in), in.whole(), in.number(), (int) in.whole());
  }

  Packet write(Packet out) {
    return loss.write(out).put(rows).put(rate).put(votes);
  }
}
