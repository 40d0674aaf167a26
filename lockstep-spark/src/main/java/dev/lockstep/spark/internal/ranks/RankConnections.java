package dev.lockstep.spark.internal.ranks;

import com.fasterxml.jackson.databind.JsonNode;
import dev.lockstep.comm.internal.membership.Failure;
import dev.lockstep.comm.internal.membership.Link;
import dev.lockstep.internal.Daemons;
import dev.lockstep.internal.Durations;
import dev.lockstep.internal.Notice;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import java.util.stream.Collectors;

/**
 * The driver's side of the ranks' {@link DriverConnection}s. It passes on rank 0's address and what
 * the user should see, and collects failures. Time is counted in ticks, so a pause here blames
 * nobody.
 */
final class RankConnections implements DriverEndpoint.Service {
  static final String RANK = "rank";
  static final String INVITATION = "invitation";
  static final String LINE = "line";
  private static final String WARNING = "warning";
  static final String FAILURE = "failure";
  static final String END = "end";

  private static final class Caller {
    final Link link;
    final int rank;
    final String executor;
    final String name;
    final Duration silence;
    final AtomicLong silentTicks = new AtomicLong();
    final CompletableFuture<Boolean> gone = new CompletableFuture<>();

    Caller(Link link, JsonNode hello) {
      this.link = link;
      rank = hello.path(RANK).asInt();
      executor = hello.path("executor").asText();
      name = "rank " + rank + " on " + hello.path("host").asText() + " (executor " + executor + ")";
      silence = Duration.ofMillis(hello.path("silence").asLong());
    }

    boolean isSilent() {
      return silentTicks.get() > silence.dividedBy(SparkJobs.TICK);
    }
  }

  private final Consumer<Notice> notes;
  private final List<Caller> callers = new CopyOnWriteArrayList<>();
  private final List<Failure> failures = new CopyOnWriteArrayList<>();

  /** What every rank is told, also one that calls later. */
  private final List<JsonNode> announcements = new ArrayList<>();

  RankConnections(Consumer<Notice> notes) {
    this.notes = notes;
  }

  static JsonNode messageOf(Notice notice) {
    return Link.message(LINE)
        .put(LINE, notice.message())
        .put(WARNING, notice.level() == Notice.Level.WARNING);
  }

  static Notice noticeIn(JsonNode message) {
    String text = message.path(LINE).asText();
    return Notice.ofLines(
        message.path(WARNING).asBoolean() ? Notice.Level.WARNING : Notice.Level.INFO, text);
  }

  @Override
  public void serve(Link link, JsonNode hello) {
    Caller caller = new Caller(link, hello);
    synchronized (this) {
      callers.add(caller);
      announcements.forEach(link::send);
    }
    try {
      for (JsonNode message = hello;
          !Link.typeOf(message).equals(END);
          message = link.receive(Duration.ZERO)) {
        caller.silentTicks.set(0);
        switch (Link.typeOf(message)) {
          case INVITATION -> announce(message);
          case LINE -> notes.accept(noticeIn(message));
          case FAILURE -> fail(Failure.fromJson(message.path(FAILURE)));
          default -> {}
        }
      }
    } catch (IOException e) {
      // It goes first, since it says more than the other ranks' "ended without a word".
      failures.add(
          0,
          new Failure(
              Failure.Kind.DIED,
              caller.rank,
              caller.name + " was lost with its executor, which was killed or crashed."));
    } finally {
      caller.gone.complete(true);
    }
  }

  void tick() {
    for (Caller caller : callers) {
      caller.silentTicks.incrementAndGet();
      if (caller.isSilent() && !caller.gone.isDone() && failures.isEmpty()) {
        fail(
            new Failure(
                Failure.Kind.SILENT,
                caller.rank,
                caller.name
                    + " has sent nothing for "
                    + Durations.spell(caller.silence)
                    + ": it is frozen or cut off."));
      }
    }
  }

  boolean hasAnybody() {
    return !callers.isEmpty();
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
        callers.stream()
            .filter(caller -> !caller.isSilent())
            .map(caller -> caller.gone)
            .toArray(CompletableFuture[]::new);
    Daemons.endsWithin(CompletableFuture.allOf(ending), patience);
    return callers.stream()
        .filter(caller -> !caller.gone.isDone())
        .map(caller -> caller.executor)
        .collect(Collectors.toSet());
  }

  private synchronized void announce(JsonNode message) {
    announcements.add(message);
    callers.forEach(caller -> caller.link.send(message));
  }
}
