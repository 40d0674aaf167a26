package dev.lockstep.services.internal.servers;

import dev.lockstep.internal.Packet;

/**
 * A piece of work for one replica.
 *
 * @param ticket tells this handing-out from every other
 * @param step counted over all epochs, from 0
 * @param upcoming the step that this replica will probably get next, or -1
 */
record WorkItem(
    long ticket, Kind kind, long step, int part, int parts, long upcoming, double rate) {
  enum Kind {
    /** A whole batch, which the servers apply as it comes. */
    STEP,
    /** A slice of a batch, which they hold until the chief commits the step. */
    SLICE,
    VALIDATION
  }

  /**
   * Whether the next step follows with no wait, so that the answer to this one's push can bring its
   * dense weights.
   */
  boolean runsOn() {
    return kind == Kind.STEP && upcoming >= 0;
  }

  WorkItem forPart(long ownTicket, int ownPart) {
    return new WorkItem(ownTicket, kind, step, ownPart, parts, upcoming, rate);
  }

  static WorkItem read(Packet.Reader in) {
    return new WorkItem(
        in.whole(),
        Kind.valueOf(in.text()),
        in.whole(),
        (int) in.whole(),
        (int) in.whole(),
        in.whole(),
        in.number());
  }

  Packet write(Packet out) {
    return out.put(ticket).put(kind.name()).put(step).put(part).put(parts).put(upcoming).put(rate);
  }
}
