package dev.lockstep.comm.internal.rendezvous;

import com.fasterxml.jackson.databind.JsonNode;
import dev.lockstep.LockstepException;
import dev.lockstep.cluster.internal.Addresses;
import dev.lockstep.cluster.internal.Placement;
import dev.lockstep.comm.internal.membership.Failure;
import dev.lockstep.comm.internal.membership.Handshake;
import dev.lockstep.comm.internal.membership.Link;
import dev.lockstep.comm.internal.membership.Member;
import dev.lockstep.internal.Daemons;
import dev.lockstep.internal.Durations;
import dev.lockstep.internal.Json;
import dev.lockstep.internal.RunningTime;
import dev.lockstep.internal.Token;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The side of a rendezvous of every rank but 0: it calls until rank 0 answers. */
final class RendezvousClient {
  private static final Duration ANSWER = Duration.ofSeconds(3);
  private static final Duration RETRY = Duration.ofMillis(50);

  private final Placement placement;
  private final Duration deadline;
  private final Member own;
  private final RendezvousTokens tokens;
  private String obstacle =
      "rank 0 has left no address there. The folder must be one that all hosts share; if there is none, give --coordinator HOST:PORT";

  /** It says more than the obstacles that follow when rank 0 has given up. */
  private @Nullable String refusal;

  RendezvousClient(Placement placement, Duration deadline, Member own, RendezvousTokens tokens) {
    this.tokens = tokens;
    this.placement = placement;
    this.deadline = deadline;
    this.own = own;
  }

  Rendezvous arrive(RendezvousDirectory directory) {
    long start = RunningTime.now();
    while (!RunningTime.hasPassed(deadline, start) && !Thread.currentThread().isInterrupted()) {
      Optional<Link> link = directory.reading().get().flatMap(this::call);
      if (link.isPresent()) {
        return awaitResult(link.get());
      }
      Daemons.pause(RETRY);
    }
    String tried = placement.rendezvous() + " within " + Durations.spell(deadline);
    String why = Objects.requireNonNullElse(refusal, obstacle);
    throw new LockstepException(own + " could not reach rank 0 at " + tried + ": " + why + ".");
  }

  private Optional<Link> call(RendezvousDirectory.Address posted) {
    obstacle = "the name " + posted.hosts().get(0) + " is unknown here";
    return posted.hosts().stream()
        .flatMap(host -> Addresses.resolve(host).stream())
        .distinct()
        .map(address -> new InetSocketAddress(address, posted.port()))
        .flatMap(address -> call(address, posted.ticket()).stream())
        .findFirst();
  }

  private Optional<Link> call(InetSocketAddress address, String ticket) {
    String where = address.getAddress().getHostAddress() + " port " + address.getPort() + ": ";
    try {
      Link link = Link.open(address, ANSWER, opened -> tokens.on(opened, ticket));
      String routed =
          !own.address().isEmpty() || link.isWithinHost()
              ? own.address()
              : link.ownAddress().getHostAddress();
      JsonNode member = Json.MAPPER.valueToTree(own.at(routed));
      link.send(Link.message("hello").put("size", placement.size()).set("member", member));
      try {
        // Once the greeting is sent, calling again would look like a second process of this rank.
        link.receive(deadline);
        return Optional.of(link);
      } catch (IOException e) {
        link.close();
        throw e;
      }
    } catch (Handshake.Refused e) {
      String why = "another job is listening there, or rank 0 has another token. ";
      refusal = where + why + RendezvousTokens.ADVICE;
      return Optional.empty();
    } catch (IOException e) {
      obstacle = where + Objects.requireNonNullElse(e.getMessage(), "the connection was closed");
      return Optional.empty();
    }
  }

  private Rendezvous awaitResult(Link link) {
    try {
      JsonNode answer = link.receive(deadline.plus(ANSWER));
      if (Link.typeOf(answer).equals(Link.FAILURE)) {
        link.close();
        throw Link.failureIn(answer).toException(true, null);
      }
      return new Rendezvous(
          List.of(Json.MAPPER.treeToValue(answer.path("members"), Member[].class)),
          Map.of(0, link),
          Token.of(link.mask(answer.path("secret").binaryValue(), answer.path("salt").asText())));
    } catch (IOException e) {
      link.close();
      String lost = "rank 0 was lost while the ranks were meeting at " + placement.rendezvous();
      throw new Failure(Failure.Kind.DIED, 0, lost).toException(own.rank() != 1, e);
    }
  }
}
