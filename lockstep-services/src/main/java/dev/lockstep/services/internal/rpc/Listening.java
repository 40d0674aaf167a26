package dev.lockstep.services.internal.rpc;

import dev.lockstep.LockstepException;
import dev.lockstep.cluster.internal.Addresses;
import dev.lockstep.cluster.internal.RendezvousPoint;
import dev.lockstep.cluster.internal.Variables;
import dev.lockstep.comm.internal.Group;
import java.net.DatagramSocket;
import java.net.Inet4Address;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.SocketException;
import java.util.List;

/** Which of this host's addresses a service binds, and which it tells others. */
public record Listening(String bound, List<String> advertised) {
  public static final Listening LOOPBACK =
      new Listening(Endpoint.LOOPBACK, List.of(Endpoint.LOOPBACK));

  /**
   * For a service whose own processes are all on this host: loopback, unless the user has chosen.
   */
  public static Listening forThisHost(Variables variables) {
    return variables.has(Variables.ADVERTISE) ? forAnyHost(variables) : LOOPBACK;
  }

  /** For callers that may be anywhere: all addresses, unless the user has chosen one. */
  public static Listening forAnyHost(Variables variables) {
    if (variables.has(Variables.ADVERTISE)) {
      return on(variables.read(Variables.ADVERTISE, Addresses::choose).getHostAddress());
    }
    List<String> outward =
        Addresses.outward().stream()
            .filter(Inet4Address.class::isInstance)
            .map(InetAddress::getHostAddress)
            .toList();
    return outward.isEmpty() ? LOOPBACK : new Listening(Endpoint.EVERYWHERE, outward);
  }

  /**
   * For callers that are where {@code peer} is: the address that routes there, unless the user has
   * chosen one.
   */
  public static Listening towards(RendezvousPoint.At peer, Variables variables) {
    if (variables.has(Variables.ADVERTISE)) {
      return forAnyHost(variables);
    }
    // Connecting a datagram socket sends nothing.
    try (DatagramSocket socket = new DatagramSocket()) {
      socket.connect(new InetSocketAddress(peer.host(), peer.port()));
      return on(socket.getLocalAddress().getHostAddress());
    } catch (SocketException e) {
      throw new LockstepException("there is no route to " + peer, e);
    }
  }

  /** For callers that are a job's ranks: the address at which they know this one. */
  public static Listening among(Group ranks) {
    boolean oneHost = ranks.localSize() == ranks.size();
    return oneHost ? LOOPBACK : on(ranks.members().get(ranks.rank()).address());
  }

  public static Listening on(String address) {
    return new Listening(address, List.of(address));
  }

  public List<RendezvousPoint.At> at(int port) {
    return advertised.stream().map(host -> new RendezvousPoint.At(host, port)).toList();
  }
}
