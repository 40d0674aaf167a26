package dev.lockstep.services.internal.servers;

import dev.lockstep.internal.Daemons;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.SettingsDiff;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentSkipListMap;

/** The chief's record of which servers listen, and which trainers are ready. */
final class TaskRegistry {
  /** How long a call that waits for something is held, before it is answered with "not yet". */
  static final Duration HELD = Duration.ofMillis(500);

  private static final Duration POLLING = Duration.ofMillis(25);

  /** What a trainer says once it is ready. All must have the same settings. */
  record Enrolment(int replicas, Map<String, String> settings) {}

  private final TaskContext context;
  private final HeartbeatServer heartbeats;
  private final Map<Integer, Enrolment> trainers = new ConcurrentSkipListMap<>();
  private final Map<Integer, Integer> ports = new ConcurrentSkipListMap<>();
  private final CompletableFuture<Enrolment> opened = new CompletableFuture<>();

  TaskRegistry(TaskContext context, HeartbeatServer heartbeats) {
    this.context = context;
    this.heartbeats = heartbeats;
  }

  void enrolServer(int rank, int port) {
    heartbeats.requireKnown(rank);
    ports.put(rank, port);
  }

  /** The servers' ports, or none while training has not started. */
  List<Integer> enrol(int rank, Enrolment enrolment) {
    heartbeats.requireKnown(rank);
    trainers.put(rank, enrolment);
    if (!Daemons.endsWithin(opened, HELD)) {
      return List.of();
    }
    requireAgreement(opened.join(), rank, enrolment);
    return ports();
  }

  /** Waits until all that are not lost have enrolled. Returns each trainer's replicas, by rank. */
  Map<Integer, Integer> awaitAll(Enrolment own) {
    while (!heartbeats.ranks().stream()
        .allMatch(rank -> (context.trains(rank) ? trainers : ports).containsKey(rank))) {
      heartbeats.outcome.endsWithin(POLLING);
      heartbeats.outcome.throwIfOver();
    }
    heartbeats.outcome.throwIfOver();
    Map<Integer, Integer> replicas = new TreeMap<>(Map.of(0, own.replicas()));
    trainers.forEach(
        (rank, enrolment) -> {
          requireAgreement(own, rank, enrolment);
          replicas.put(rank, enrolment.replicas());
        });
    return replicas;
  }

  /** Lets the trainers at the servers. */
  void open(Enrolment own) {
    opened.complete(own);
  }

  List<Integer> ports() {
    return List.copyOf(ports.values());
  }

  private void requireAgreement(Enrolment chiefs, int rank, Enrolment other) {
    Optional<String> difference =
        SettingsDiff.difference(
            chiefs.settings(),
            "for " + context.nameOf(0),
            other.settings(),
            "for " + context.nameOf(rank));
    Require.that(difference.isEmpty(), "the tasks disagree: " + difference.orElse(""));
  }
}
