package dev.lockstep.comm.internal.rendezvous;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.BadInputException;
import dev.lockstep.LockstepException;
import dev.lockstep.cluster.internal.Addresses;
import dev.lockstep.cluster.internal.Placement;
import dev.lockstep.cluster.internal.RendezvousPoint;
import dev.lockstep.cluster.internal.Variables;
import dev.lockstep.comm.internal.membership.Acceptor;
import dev.lockstep.comm.internal.membership.Failure;
import dev.lockstep.comm.internal.membership.Link;
import dev.lockstep.comm.internal.membership.Member;
import dev.lockstep.internal.Durations;
import dev.lockstep.internal.Json;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Spelling;
import dev.lockstep.internal.Token;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.UUID;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.slf4j.LoggerFactory;

/** Rank 0's side of a rendezvous. It listens only until all have come. */
final class RendezvousServer {
  private static final Duration GREETING = Duration.ofSeconds(10);
  private static final Duration TICK = Duration.ofMillis(200);

  private record Arrival(Link link, JsonNode hello) {}

  private final Placement placement;
  private final Variables variables;
  private final RendezvousTokens tokens;
  private final String ticket;
  private final BlockingQueue<Arrival> arrivals = new LinkedBlockingQueue<>();
  private final Map<Integer, Member> members = new TreeMap<>();
  private final Map<Integer, Link> links = new TreeMap<>();

  private final List<String> withoutToken = new ArrayList<>();

  RendezvousServer(Placement placement, Variables variables, RendezvousTokens tokens) {
    this.tokens = tokens;
    ticket =
        placement.rendezvous() instanceof RendezvousPoint.At ? "" : UUID.randomUUID().toString();
    this.placement = placement;
    this.variables = variables;
  }

  Rendezvous receive(Member own, RendezvousDirectory directory) {
    try (ServerSocket server = listen(own)) {
      tokens.make();
      try (Acceptor acceptor = new Acceptor(server, link -> tokens.on(link, ticket), this::greet)) {
        directory.post(
            new RendezvousDirectory.Address(namesOf(server, own), server.getLocalPort(), ticket));
        members.put(0, own);
        awaitAll(acceptor);
      }
    } catch (IOException | InterruptedException e) {
      throw turnAway(new LockstepException("the ranks' meeting was cut short: " + e, e));
    } catch (LockstepException e) {
      throw turnAway(e);
    }
    if (!withoutToken.isEmpty()) {
      LoggerFactory.getLogger(RendezvousServer.class)
          .warn(
              "{} joined without a token, as anybody could have. Set {}, or give an --out that all hosts share.",
              Spelling.list(withoutToken),
              Token.VARIABLE);
    }
    return announce(own);
  }

  private ServerSocket listen(Member own) throws IOException {
    int port = placement.rendezvous() instanceof RendezvousPoint.At at ? at.port() : 0;
    // With no address, it listens on all.
    InetSocketAddress address = new InetSocketAddress(bindAddress(own).orElse(null), port);
    ServerSocket server = new ServerSocket();
    try {
      server.setReuseAddress(true);
      server.bind(address, Placement.MOST_RANKS);
      return server;
    } catch (IOException e) {
      server.close();
      String what = own + " cannot listen at " + placement.rendezvous() + ": " + e.getMessage();
      throw new LockstepException(what + ". Choose another port with --coordinator HOST:PORT.", e);
    }
  }

  /**
   * Empty where only the peers know which address leads here, as when our name is 127.0.1.1 to us.
   */
  private Optional<InetAddress> bindAddress(Member own) {
    if (placement.rendezvous() instanceof RendezvousPoint.At at) {
      boolean meansLoopback =
          placement.isOnOneHost() || at.host().matches("localhost|127\\.[\\d.]+|::1");
      return Addresses.resolve(at.host()).stream()
          .filter(address -> address.isLoopbackAddress() ? meansLoopback : Addresses.isOwn(address))
          .findFirst();
    }
    if (placement.isOnOneHost()) {
      return Optional.of(InetAddress.getLoopbackAddress());
    }
    return own.address().isEmpty()
        ? Optional.empty()
        : Addresses.resolve(own.address()).stream().findFirst();
  }

  private static List<String> namesOf(ServerSocket server, Member own) {
    if (!server.getInetAddress().isAnyLocalAddress()) {
      return List.of(server.getInetAddress().getHostAddress());
    }
    Stream<String> addresses = Addresses.outward().stream().map(InetAddress::getHostAddress);
    return Stream.concat(Stream.of(own.host()), addresses).toList();
  }

  private void greet(Link link) {
    try {
      JsonNode hello = link.receive(GREETING);
      link.send(Link.message("welcome"));
      arrivals.add(new Arrival(link, hello));
    } catch (IOException e) {
      link.close();
    }
  }

  private void awaitAll(Acceptor acceptor) throws InterruptedException, JsonProcessingException {
    long ticksLeft = variables.startTimeout().dividedBy(TICK);
    while (members.size() < placement.size()) {
      Arrival arrival = arrivals.poll(TICK.toMillis(), TimeUnit.MILLISECONDS);
      if (arrival != null) {
        admit(arrival);
        continue;
      } else if (placement.rendezvous() instanceof RendezvousPoint.Relayed relay) {
        // It throws if the meeting has been called off.
        String unused = relay.read().get();
      }
      if (--ticksLeft < 0) {
        List<String> missing =
            IntStream.range(0, placement.size())
                .filter(rank -> !members.containsKey(rank))
                .mapToObj(rank -> "rank " + rank)
                .toList();
        String who = Spelling.list(missing) + " of " + placement.size();
        String when =
            placement.rendezvous() + " within " + Durations.spell(variables.startTimeout());
        String advice =
            acceptor.hasRefused()
                ? "A process without this job's token was turned away. " + RendezvousTokens.ADVICE
                : "If ranks need longer to start, raise --start-timeout";
        throw new LockstepException(who + " did not arrive at " + when + ". " + advice + ".");
      }
    }
  }

  private void admit(Arrival arrival) throws JsonProcessingException {
    Member member = Json.MAPPER.treeToValue(arrival.hello().path("member"), Member.class);
    int size = arrival.hello().path("size").asInt();
    Member first = members.putIfAbsent(member.rank(), member);
    if (arrival.link().proved().equals(tokens.withoutSecret(ticket))
        && !arrival.link().isWithinHost()) {
      withoutToken.add(member.toString());
    }
    // A second claimant needs a key too, to be told why it is turned away.
    links.put(first == null ? member.rank() : -1, arrival.link());
    Require.that(
        size == placement.size(),
        member + " was told of " + size + " ranks, but rank 0 of " + placement.size());
    if (first != null) {
      String hosts = ", on " + first.host() + " and " + member.host();
      throw new BadInputException("two processes claim to be rank " + member.rank() + hosts);
    }
  }

  /** Ranks on this host may have come by loopback; they get the address that the others used. */
  private Rendezvous announce(Member own) {
    Optional<Link> outward =
        links.values().stream().filter(link -> !link.isWithinHost()).findFirst();
    InetAddress used = outward.map(Link::ownAddress).orElse(InetAddress.getLoopbackAddress());
    String here = own.address().isEmpty() ? used.getHostAddress() : own.address();
    List<Member> all =
        members.values().stream()
            .map(each -> each.address().isEmpty() ? each.at(here) : each)
            .toList();
    byte[] secret = Token.challenge();
    String salt = UUID.randomUUID().toString();
    ObjectNode result = Link.message("members").put("salt", salt);
    result.set("members", Json.MAPPER.valueToTree(all));
    links.values().forEach(link -> link.send(result.put("secret", link.mask(secret, salt))));
    return new Rendezvous(all, links, Token.of(secret));
  }

  private LockstepException turnAway(LockstepException cause) {
    JsonNode verdict = Link.message(Failure.of(cause, 0, ""));
    for (Link link : links.values()) {
      link.send(verdict);
      link.close();
    }
    return cause;
  }
}
