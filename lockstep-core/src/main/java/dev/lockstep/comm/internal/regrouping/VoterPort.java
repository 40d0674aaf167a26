package dev.lockstep.comm.internal.regrouping;

import dev.lockstep.LockstepException;
import dev.lockstep.cluster.internal.Placement;
import dev.lockstep.comm.internal.membership.Acceptor;
import dev.lockstep.comm.internal.membership.Link;
import dev.lockstep.internal.Json;
import dev.lockstep.internal.RunningTime;
import dev.lockstep.internal.Token;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/** Where one process answers its peers while they look for a majority. A call is one question. */
final class VoterPort implements AutoCloseable {
  /** How long an answer may take, and how long a call shows that its caller waits. */
  static final Duration PATIENCE = Duration.ofSeconds(2);

  /**
   * Who calls.
   *
   * @param generation the highest of any group that it has agreed to
   * @param follows whether it wants a place in a group that the listener leads
   */
  record Question(Roster.Voter caller, long generation, boolean follows) {}

  /**
   * What the listener knows.
   *
   * @param formed the last group of which it knows that all ranks have met
   * @param proposed the one that it leads now, if that is still meeting
   * @param address where that one meets, or empty
   * @param isWaiting whether it has left its group
   */
  record Answer(Roster formed, @Nullable Roster proposed, String address, boolean isWaiting) {}

  private record Heard(Question question, long at) {}

  private final Map<String, Heard> followers = new ConcurrentHashMap<>();
  private final Set<String> turnedAway = ConcurrentHashMap.newKeySet();
  private final Supplier<Answer> answer;
  private final Acceptor acceptor;
  private final int port;

  VoterPort(String address, Token token, Supplier<Answer> answer) {
    this.answer = answer;
    try {
      ServerSocket server =
          new ServerSocket(0, Placement.MOST_RANKS, InetAddress.getByName(address));
      port = server.getLocalPort();
      acceptor = new Acceptor(server, link -> List.of(token), this::serve);
    } catch (IOException e) {
      throw new LockstepException("cannot listen on " + address + ": " + e.getMessage(), e);
    }
  }

  static Answer ask(Roster.Voter whom, Token token, Question question) throws IOException {
    InetSocketAddress address = new InetSocketAddress(whom.address(), whom.port());
    try (Link link = Link.open(address, PATIENCE, opened -> List.of(token))) {
      link.send(Json.MAPPER.valueToTree(question));
      return Json.MAPPER.treeToValue(link.receive(PATIENCE), Answer.class);
    }
  }

  int port() {
    return port;
  }

  /** The questions of those who want a place now, in the order of their ids. */
  List<Question> followers() {
    followers.values().removeIf(heard -> RunningTime.hasPassed(PATIENCE, heard.at()));
    return new TreeMap<>(followers).values().stream().map(Heard::question).toList();
  }

  /** That process gets no more answers, and so gives up by its own deadline. */
  void turnAway(String id) {
    turnedAway.add(id);
    followers.remove(id);
  }

  /** Answers all of this group again, since another rank may have let them in. */
  void admit(Roster group) {
    group.ids().forEach(turnedAway::remove);
  }

  void forgetFollowers() {
    followers.clear();
  }

  @Override
  public void close() {
    acceptor.close();
  }

  private void serve(Link link) {
    try (link) {
      Question question = Json.MAPPER.treeToValue(link.receive(PATIENCE), Question.class);
      if (turnedAway.contains(question.caller().id())) {
        return;
      } else if (question.follows()) {
        followers.put(question.caller().id(), new Heard(question, RunningTime.now()));
      }
      link.send(Json.MAPPER.valueToTree(answer.get()));
    } catch (IOException e) {
      LoggerFactory.getLogger(VoterPort.class).debug("a caller has gone", e);
    }
  }
}
