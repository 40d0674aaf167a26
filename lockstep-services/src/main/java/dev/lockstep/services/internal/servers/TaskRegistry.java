package dev.lockstep.services.internal.servers;

import static java.util.Objects.requireNonNull;

import dev.lockstep.cluster.internal.Variables;
import dev.lockstep.comm.internal.membership.Failure;
import dev.lockstep.internal.Daemons;
import dev.lockstep.internal.Durations;
import dev.lockstep.internal.Notice;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.SettingsDiff;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * The chief's record of who is there. It decides how the job ends. Time is counted in ticks, so a
 * pause of all is no silence.
 */
final class TaskRegistry implements AutoCloseable {
  private static final Duration TICK = Duration.ofMillis(250);

  /** How long a call that waits for something is held, before it is answered with "not yet". */
  static final Duration HELD = Duration.ofMillis(500);

  /**
   * What a task says with each heartbeat.
   *
   * @param incarnation differs for each start of a process
   * @param signal one that it has received, or empty
   */
  record Beat(int rank, String incarnation, int port, String signal, @Nullable Failure failure) {}

  record Answer(String incarnation, boolean ended, @Nullable Failure failure) {}

  /** What a trainer says once it is ready. */
  record Enrolment(int replicas, Map<String, String> facts) {}

  private static final class Entry {
    String incarnation = "";
    int port;
    long silentTicks;
    boolean lost;
    boolean told;
    @Nullable Enrolment enrolment;
  }

  final JobOutcome fate = new JobOutcome(this::fail);
  private final TaskContext station;
  private final WorkQueue board;
  private final String incarnation = UUID.randomUUID().toString();

  /** The workers and servers, by rank. */
  private final Map<Integer, Entry> entries = new TreeMap<>();

  private final List<Notice> news = new ArrayList<>();
  private final CompletableFuture<Boolean> closed = new CompletableFuture<>();
  private final CompletableFuture<Map<String, String>> opened = new CompletableFuture<>();
  private @Nullable String suspension;

  TaskRegistry(TaskContext station, WorkQueue board) {
    this.station = station;
    this.board = board;
    IntStream.range(1, station.roles.trainers().size() + station.roles.servers().size())
        .forEach(rank -> entries.put(rank, new Entry()));
    Daemons.start(
        "roll",
        () -> {
          while (!Daemons.endsWithin(closed, TICK)) {
            tick();
          }
        });
  }

  /**
   * Runs the chief's work, and tells every task how the job has ended. Throws its first failure.
   */
  void run(Runnable work) {
    fate.awaitEndOf(
        fate.start(
            "chief",
            () -> {
              work.run();
              fate.decide(Optional.empty());
            }));
    // A task that is still starting would otherwise wait for a chief that has gone.
    long ticksLeft = station.setup.variables().heartbeatTimeout().dividedBy(TICK);
    Optional<Failure> failure = fate.verdict();
    while (ticksLeft-- > 0 && !isEverybodyTold()) {
      Daemons.pause(TICK);
    }
    if (failure.isPresent()) {
      throw failure.get().toException(false, null);
    }
  }

  Answer beat(Beat beat) {
    Entry entry = entryOf(beat.rank());
    if (beat.failure() != null) {
      fate.decide(Optional.of(beat.failure()));
    }
    hear(entry, beat);
    boolean ended = fate.endsWithin(HELD);
    synchronized (this) {
      entry.told = ended;
    }
    return new Answer(incarnation, ended, ended ? fate.verdict().orElse(null) : null);
  }

  /** The servers' ports, or none while training has not started. */
  List<Integer> enrol(int rank, Enrolment enrolment) {
    synchronized (this) {
      entryOf(rank).enrolment = enrolment;
    }
    if (!Daemons.endsWithin(opened, HELD)) {
      return List.of();
    }
    requireAgreement(opened.join(), rank, enrolment);
    return ports();
  }

  /**
   * Waits until all have come, and the trainers are ready. Returns the replicas of each trainer
   * that is there, by rank.
   */
  Map<Integer, Integer> muster(Enrolment own) {
    while (!isComplete()) {
      fate.endsWithin(TICK.dividedBy(10));
      fate.throwIfOver();
    }
    Map<Integer, Integer> replicas = new TreeMap<>(Map.of(0, own.replicas()));
    synchronized (this) {
      entries.forEach(
          (rank, entry) -> {
            if (entry.enrolment != null) {
              requireAgreement(own.facts(), rank, entry.enrolment);
              replicas.put(rank, entry.enrolment.replicas());
            }
          });
    }
    return replicas;
  }

  /** Lets the trainers at the servers. */
  void open(Enrolment own) {
    opened.complete(own.facts());
  }

  synchronized List<Integer> ports() {
    return entries.entrySet().stream()
        .filter(each -> !trains(each.getKey()))
        .map(each -> each.getValue().port)
        .toList();
  }

  /** How many trainers are there now. */
  synchronized int trainers() {
    return 1
        + (int)
            entries.entrySet().stream()
                .filter(each -> trains(each.getKey()) && !each.getValue().lost)
                .count();
  }

  synchronized Optional<String> suspension() {
    return Optional.ofNullable(suspension);
  }

  synchronized List<Notice> takeNews() {
    List<Notice> taken = List.copyOf(news);
    news.clear();
    return taken;
  }

  @Override
  public void close() {
    closed.complete(true);
  }

  private void fail(Throwable thrown) {
    fate.decide(Optional.of(Failure.of(thrown, 0, "")));
  }

  private synchronized void hear(Entry entry, Beat beat) {
    if (!entry.incarnation.isEmpty()
        && !entry.incarnation.equals(beat.incarnation())
        && !entry.lost) {
      lose(beat.rank(), entry, "has been started again");
    }
    if (entry.lost && isExpendable(beat.rank())) {
      news.add(Notice.info(station.nameOf(beat.rank()) + " is back"));
    }
    entry.incarnation = beat.incarnation();
    entry.port = beat.port();
    entry.silentTicks = 0;
    entry.lost = false;
    if (!beat.signal().isEmpty() && suspension == null) {
      suspension = beat.signal();
    }
  }

  private synchronized void tick() {
    Variables variables = station.setup.variables();
    entries.forEach(
        (rank, entry) -> {
          boolean came = !entry.incarnation.isEmpty();
          Duration patience = came ? variables.heartbeatTimeout() : variables.startTimeout();
          if (entry.lost) {
            // It may have woken for just long enough to take more work.
            board.release(rank);
          } else if (++entry.silentTicks > patience.dividedBy(TICK)) {
            lose(
                rank,
                entry,
                came
                    ? "has sent nothing for "
                        + Durations.spell(patience)
                        + ": it is dead, frozen or cut off"
                    : "has not come within " + Durations.spell(patience));
          }
        });
  }

  private void lose(int rank, Entry entry, String how) {
    entry.lost = true;
    if (isExpendable(rank) && !entry.incarnation.isEmpty()) {
      news.add(
          Notice.warning(station.nameOf(rank) + " " + how + ". The others take over its rows."));
      board.release(rank);
    } else {
      fate.decide(
          Optional.of(
              new Failure(Failure.Kind.DIED, rank, station.nameOf(rank) + " " + how + ".")));
    }
  }

  private boolean trains(int rank) {
    return station.roles.tasks().get(rank).trains();
  }

  private boolean isExpendable(int rank) {
    return trains(rank) && station.isAsynchronous();
  }

  private synchronized boolean isComplete() {
    return entries.entrySet().stream()
        .allMatch(
            each ->
                each.getValue().lost
                    || (trains(each.getKey())
                        ? each.getValue().enrolment != null
                        : each.getValue().port > 0));
  }

  private synchronized boolean isEverybodyTold() {
    return entries.values().stream().allMatch(entry -> entry.told || entry.lost);
  }

  private Entry entryOf(int rank) {
    Require.that(
        entries.containsKey(rank),
        "the chief knows of no task number " + rank + "; all tasks need the same cluster");
    return requireNonNull(entries.get(rank));
  }

  private void requireAgreement(Map<String, String> chiefs, int rank, Enrolment other) {
    Optional<String> difference =
        SettingsDiff.difference(
            chiefs, "for " + station.nameOf(0), other.facts(), "for " + station.nameOf(rank));
    Require.that(difference.isEmpty(), "the tasks disagree: " + difference.orElse(""));
  }
}
