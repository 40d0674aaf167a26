package dev.lockstep.comm.internal.rendezvous;

import dev.lockstep.cluster.internal.Addresses;
import dev.lockstep.cluster.internal.Affinity;
import dev.lockstep.cluster.internal.Placement;
import dev.lockstep.cluster.internal.Variables;
import dev.lockstep.comm.internal.membership.Link;
import dev.lockstep.comm.internal.membership.Member;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Token;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.slf4j.LoggerFactory;

/**
 * What the ranks know once all have come.
 *
 * @param links by the rank at the other end: all others for rank 0, and rank 0 for the others
 * @param secret one that all ranks have, and nobody who lacked their tokens
 */
public record Rendezvous(List<Member> members, Map<Integer, Link> links, Token secret) {
  /** Returns once all ranks have come. {@code folder} is the run folder, or the empty path. */
  public static Rendezvous meet(Placement placement, Variables variables, Path folder) {
    Member own = describe(placement, variables);
    if (placement.size() == 1) {
      return new Rendezvous(List.of(own), Map.of(), Token.random());
    }
    Require.that(com.sun.jna.Platform.isLinux(), "jobs of several processes run on Linux only");
    LoggerFactory.getLogger(Rendezvous.class).debug("{}", placement);
    try (RendezvousTokens tokens = new RendezvousTokens(placement, variables, folder);
        RendezvousDirectory directory =
            RendezvousDirectory.of(placement, variables.startTimeout())) {
      return own.rank() == 0
          ? new RendezvousServer(placement, variables, tokens).receive(own, directory)
          : new RendezvousClient(placement, variables.startTimeout(), own, tokens)
              .arrive(directory);
    }
  }

  /** Its address is empty unless the user chose one. */
  private static Member describe(Placement placement, Variables variables) {
    String host =
        variables.has(Variables.HOST) ? variables.text(Variables.HOST) : Addresses.hostName();
    String address = "";
    if (placement.size() > 1 && variables.has(Variables.ADVERTISE)) {
      address = variables.read(Variables.ADVERTISE, Addresses::choose).getHostAddress();
    }
    long pid = ProcessHandle.current().pid();
    return new Member(
        placement.rank(), host, address, pid, Affinity.allowed(), variables.restarts());
  }
}
