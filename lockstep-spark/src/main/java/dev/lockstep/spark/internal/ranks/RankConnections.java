package dev.lockstep.spark.internal.ranks;

import com.fasterxml.jackson.databind.JsonNode;
import dev.lockstep.comm.internal.membership.Failure;
import dev.lockstep.comm.internal.membership.Link;
import dev.lockstep.comm.internal.membership.Membership;
import dev.lockstep.internal.Daemons;
import dev.lockstep.internal.Json;
import dev.lockstep.internal.Notice;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Consumer;
import java.util.stream.Collectors;

/**
 * The driver's side of the ranks' {@link DriverConnection}s. It passes on rank 0's address and what
 * the user should see, and collects failures.
 */
final class RankConnections implements DriverEndpoint.Service {
  static final String RANK = "rank";
  static final String ADDRESS = "address";
  static final String LINE = "line";
  static final String END = "end";

  private record Connection(
      Link link, Membership.Peer peer, String executor, CompletableFuture<Boolean> gone) {}

  private final Consumer<Notice> notes;
  private final Membership membership = new Membership(this::lost);
  private final List<Connection> connections = new CopyOnWriteArrayList<>();
  private final List<Failure> failures = new CopyOnWriteArrayList<>();

  /** What every rank is told, also one that calls later. */
  private final List<JsonNode> announcements = new ArrayList<>();

  RankConnections(Consumer<Notice> notes) {
    this.notes = notes;
  }

  static JsonNode messageOf(Notice notice) {
    return Link.message(LINE).set(LINE, Json.MAPPER.valueToTree(notice));
  }

  static Notice noticeIn(JsonNode message) {
    return Json.MAPPER.convertValue(message.path(LINE), Notice.class);
  }

  @Override
  public void serve(Link link, JsonNode hello) {
    int rank = hello.path(RANK).asInt();
    String executor = hello.path("executor").asText();
    String name =
        "rank " + rank + " on " + hello.path("host").asText() + " (executor " + executor + ")";
    Duration silence = Duration.ofMillis(hello.path("silence").asLong());
    Membership.Peer peer = Membership.Peer.connected(rank, name, silence);
    Connection connection = new Connection(link, peer, executor, new CompletableFuture<>());
    membership.admit(peer);
    synchronized (this) {
      connections.add(connection);
      announcements.forEach(link::send);
    }
    try {
      for (JsonNode message = hello;
          !Link.typeOf(message).equals(END);
          message = link.receive(Duration.ZERO)) {
        membership.heard(peer);
        switch (Link.typeOf(message)) {
          case ADDRESS -> announce(message);
          case LINE -> notes.accept(noticeIn(message));
          case Link.FAILURE -> fail(Link.failureIn(message));
          default -> {}
        }
      }
    } catch (IOException e) {
      membership.disconnected(peer, "was lost with its executor, which was killed or crashed");
    } finally {
      membership.remove(peer);
      connection.gone.complete(true);
    }
  }

  void checkSilence() {
    membership.check();
  }

  boolean hasAnybody() {
    return !connections.isEmpty();
  }

  void fail(Failure failure) {
    failures.add(failure);
  }

  List<Failure> failures() {
    return List.copyOf(failures);
  }

  /**
   * Tells all ranks to end, and waits for those that can hear. Returns the executors of the rest.
   */
  Set<String> dismiss(Duration patience) {
    announce(Link.message(END));
    CompletableFuture<?>[] ending =
        connections.stream()
            .filter(connection -> membership.view().peers().contains(connection.peer))
            .map(connection -> connection.gone)
            .toArray(CompletableFuture[]::new);
    Daemons.endsWithin(CompletableFuture.allOf(ending), patience);
    return connections.stream()
        .filter(connection -> !connection.gone.isDone())
        .map(connection -> connection.executor)
        .collect(Collectors.toSet());
  }

  private void lost(Failure failure) {
    if (failure.kind() == Failure.Kind.DIED) {
      // It goes first, since it says more than the other ranks' "ended without a word".
      failures.add(0, failure);
    } else if (failures.isEmpty()) {
      fail(failure);
    }
  }

  private synchronized void announce(JsonNode message) {
    announcements.add(message);
    connections.forEach(connection -> connection.link.send(message));
  }
}
