package dev.lockstep.services.internal.rpc;

import dev.lockstep.internal.Packet;

/** Named calls, each with a packet in and a packet out. Any number of threads may make them. */
public interface Calls {
  /** A {@link dev.lockstep.BadInputException} is a refusal. */
  byte[] call(String name, byte[] body);

  default Packet.Reader call(String name, Packet body) {
    return new Packet.Reader(call(name, body.bytes()));
  }
}
