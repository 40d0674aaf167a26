package dev.lockstep.comm.internal.membership;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.LockstepException;
import dev.lockstep.internal.Daemons;
import dev.lockstep.internal.Durations;
import dev.lockstep.internal.Spelling;
import dev.lockstep.internal.Timeline;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Keeps one rank in touch with the job, on threads of its own, so that a long step is no silence.
 * Every rank exchanges heartbeats with rank 0, which also decides which failure came first and
 * tells all. A wait for other ranks is timed in heartbeats, so a suspended job is not late.
 */
public final class FailureDetector {

  /** Lets a rank that is stuck report first, since only it has the stack. */
  private static final Duration GRACE = Duration.ofSeconds(3);

  private static final String BROADCAST = "broadcast";

  /** A thread that is waiting for other ranks. */
  private static final class Wait {
    final List<Member> awaited;
    long stillBeats;
    long desertedBeats;

    Wait(List<Member> awaited) {
      this.awaited = awaited;
    }
  }

  private final List<Member> members;
  private final Member own;
  private final Map<Integer, Link> links;
  private final Duration silence;
  private final Membership membership = new Membership(this::lost);
  private final JobOutcome outcome = new JobOutcome(this::reportAndWait);
  private final Set<Integer> working = ConcurrentHashMap.newKeySet();
  private final Set<Integer> left = ConcurrentHashMap.newKeySet();
  private final Set<Wait> waits = ConcurrentHashMap.newKeySet();
  private final AtomicBoolean moved = new AtomicBoolean();
  private final AtomicBoolean othersMoved = new AtomicBoolean();
  private final AtomicLong waitedNanos = new AtomicLong();
  private final CompletableFuture<Boolean> ended = new CompletableFuture<>();
  private final Map<Integer, CompletableFuture<Boolean>> confirmations = new ConcurrentHashMap<>();
  private volatile Duration timeout = Duration.ofMinutes(30);
  private volatile Supplier<String> place = () -> "";
  private volatile Consumer<JsonNode> broadcasts = message -> {};
  private volatile @Nullable Throwable ownCause;

  public FailureDetector(
      List<Member> members, int rank, Map<Integer, Link> links, Duration silence) {
    this.members = members;
    this.links = links;
    this.silence = silence;
    own = members.get(rank);
  }

  public void start() {
    links.keySet().forEach(rank -> membership.admit(peer(rank)));
    links.forEach((rank, link) -> Daemons.start("link-" + rank, () -> listen(peer(rank), link)));
    Heartbeat.start("heartbeat", outcome.orEnd(ended), this::beat);
  }

  public Member own() {
    return own;
  }

  /** Sets how long a wait may last while no rank moves, and returns the time that held before. */
  public Duration setTimeout(Duration time) {
    Duration before = timeout;
    timeout = time;
    return before;
  }

  /** Sends a message to every other rank, and perhaps back to this one. */
  public void broadcast(ObjectNode message) {
    sendAll(message.put("type", BROADCAST));
  }

  /** Sets who takes those, on a thread that must not be held up. */
  public void onBroadcast(Consumer<JsonNode> listener) {
    broadcasts = listener;
  }

  /** Sets what goes in front of the news of a lost rank, such as "step 12: ". */
  public void describe(Supplier<String> where) {
    place = where;
  }

  /** Says that this rank is getting somewhere, so that those which wait for it are patient. */
  public void moved() {
    moved.set(true);
  }

  public boolean isWaiting() {
    return !waits.isEmpty();
  }

  /** All the time that this rank has spent waiting for others. */
  public long waitedNanos() {
    return waitedNanos.get();
  }

  /** Runs {@code alarm} on some thread when the job fails, unless it has been removed. */
  public void addAlarm(Runnable alarm) {
    outcome.atEnd(alarm);
  }

  public void removeAlarm(Runnable alarm) {
    outcome.removeAlarm(alarm);
  }

  /**
   * Tells the job of an exception, and returns the one to throw: that of the job's first failure.
   */
  public LockstepException raise(Throwable thrown) {
    announce(thrown);
    return exception();
  }

  /** Returns once the job has failed, by this exception or an earlier failure. */
  public void announce(Throwable thrown) {
    outcome.fail(thrown);
  }

  boolean endsWithin(Duration time) {
    return Daemons.endsWithin(ended, time);
  }

  public boolean hasFailed() {
    return outcome.isDecided();
  }

  /**
   * On rank 0, one thread at a time. Returns only if no rank knew of a failure when it was called,
   * and so none had run its alarms.
   */
  public void confirmNoFailure() {
    links.keySet().forEach(rank -> confirmations.put(rank, new CompletableFuture<>()));
    sendAll(Link.message("confirm"));
    await(CompletableFuture.allOf(confirmations.values().toArray(CompletableFuture<?>[]::new)));
  }

  public void throwIfFailed() {
    if (hasFailed()) {
      throw exception();
    }
  }

  /** Empty until the job has failed. */
  public Optional<Failure> failure() {
    return hasFailed() ? outcome.verdict() : Optional.empty();
  }

  /**
   * The job's failure, which must have happened. Rank 0 reports it, or rank 1 if rank 0 is lost.
   */
  public LockstepException exception() {
    Failure failure = outcome.verdict().orElseThrow();
    boolean firstIsLost = failure.rank() == 0 && failure.isLoss();
    return failure.toException(
        own.rank() != (firstIsLost ? 1 : 0), failure.rank() == own.rank() ? ownCause : null);
  }

  /** A broken connection is the echo of some rank's failure, so the real cause is awaited. */
  public LockstepException broken(String echo) {
    if (outcome.endsWithin(silence.plus(GRACE))) {
      return exception();
    }
    String advice = ". If it chose the wrong network, name the interface with --advertise.";
    return raise(new LockstepException("its connection to another rank failed: " + echo + advice));
  }

  /** Runs what blocks until {@code awaited} have done their part, under the deadline. */
  public <T> T waiting(List<Member> awaited, Supplier<T> blocking) {
    Wait wait = new Wait(awaited);
    long start = System.nanoTime();
    waits.add(wait);
    try {
      return Timeline.unlessWaiting(Timeline.Phase.COMMUNICATION, blocking);
    } finally {
      waits.remove(wait);
      waitedNanos.addAndGet(System.nanoTime() - start);
      moved();
    }
  }

  /** Waits for work that a failure does not interrupt. */
  public <T> T await(CompletableFuture<T> work) {
    return waiting(List.of(), () -> unlessFailed(work));
  }

  public <T> T unlessFailed(CompletableFuture<T> work) {
    outcome.orEnd(work).join();
    throwIfFailed();
    return Daemons.result(work);
  }

  /** Waits until all ranks have called it. Throws a failure that comes meanwhile. */
  public void leave() {
    try {
      if (!hasFailed()) {
        noteLeaving(own.rank());
        sendAll(Link.message("leaving").put("rank", own.rank()));
        await(ended);
      }
    } finally {
      ended.complete(true);
      links.values().forEach(Link::close);
    }
  }

  private void reportAndWait(Throwable thrown) {
    if (ownCause == null) {
      ownCause = thrown;
    }
    Failure failure = Failure.of(thrown, own.rank(), own.toString());
    report(failure);
    boolean interrupted = Thread.interrupted();
    if (!outcome.endsWithin(GRACE)) {
      decide(failure);
    }
    if (interrupted) {
      Thread.currentThread().interrupt();
    }
  }

  private Membership.Peer peer(int rank) {
    return Membership.Peer.connected(rank, members.get(rank).toString(), silence);
  }

  private void listen(Membership.Peer peer, Link link) {
    try {
      while (true) {
        JsonNode message = link.receive(Duration.ZERO);
        membership.heard(peer);
        hear(peer.rank(), message);
      }
    } catch (IOException | IllegalArgumentException e) {
      membership.disconnected(peer, "ended without a word: it was killed, crashed or exited");
    }
  }

  private void hear(int rank, JsonNode message) {
    switch (Link.typeOf(message)) {
      case Link.FAILURE -> decide(Link.failureIn(message));
      case "confirm" -> {
        if (!hasFailed()) {
          sendAll(Link.message("confirmed"));
        }
      }
      case "confirmed" ->
          Optional.ofNullable(confirmations.get(rank)).ifPresent(asked -> asked.complete(true));
      case BROADCAST -> {
        if (own.rank() == 0) {
          sendAll(message);
        }
        broadcasts.accept(message);
      }
      case "leaving" -> {
        if (own.rank() == 0) {
          sendAll(message);
        }
        noteLeaving(message.path("rank").asInt());
      }
      default -> {
        othersMoved.compareAndSet(false, message.path("moved").asBoolean());
        working.removeIf(each -> rank == 0 || each == rank);
        message.path("working").forEach(each -> working.add(each.asInt()));
      }
    }
  }

  private void noteLeaving(int rank) {
    left.add(rank);
    // Rank 0 has no more need of a rank that has left, but the others wait for word from rank 0.
    if (rank > 0) {
      membership.remove(peer(rank));
    }
    if (left.size() == members.size()) {
      ended.complete(true);
    }
  }

  private void beat() {
    boolean here = moved.getAndSet(false);
    boolean anywhere = othersMoved.getAndSet(false) || here;
    ObjectNode beat = Link.message("beat").put("moved", own.rank() == 0 ? anywhere : here);
    ArrayNode busy = beat.putArray("working");
    working.stream().filter(rank -> own.rank() == 0).forEach(busy::add);
    if (!isWaiting()) {
      busy.add(own.rank());
    }
    sendAll(beat);
    membership.check();
    waits.forEach(wait -> check(wait, anywhere));
  }

  private void check(Wait wait, boolean anyMoved) {
    wait.stillBeats = anyMoved ? 0 : wait.stillBeats + 1;
    Optional<Member> gone =
        wait.awaited.stream().filter(member -> left.contains(member.rank())).findFirst();
    // A rank that has done its part of this very operation may be gone already, while a third is
    // frozen in the middle of it. So silence gets the time to show first.
    if (gone.isPresent()
        && !anyMoved
        && ++wait.desertedBeats > silence.plus(GRACE).dividedBy(Heartbeat.PERIOD)) {
      String what = gone.get() + " has finished, while " + own + " still waits for it. ";
      String message = place.get() + what + CollectiveError.SAME_CALLS;
      report(new Failure(Failure.Kind.LEFT, gone.get().rank(), message));
    } else if (wait.stillBeats > timeout.plus(GRACE).dividedBy(Heartbeat.PERIOD)) {
      report(overdue());
    }
  }

  /** Blames the ranks that are at work, or else this one. */
  private Failure overdue() {
    List<Member> busy =
        members.stream()
            .filter(each -> working.contains(each.rank()) && !each.equals(own))
            .toList();
    String whom = Spelling.list(busy.stream().map(Member::toString).toList());
    String waited = place.get() + own + " has waited " + Durations.spell(timeout) + " for ";
    return busy.isEmpty()
        ? new Failure(Failure.Kind.ERROR, own.rank(), waited + "the others, which are waiting too")
        : new Failure(Failure.Kind.ERROR, busy.get(0).rank(), waited + whom);
  }

  private void lost(Failure failure) {
    if (!ended.isDone()) {
      decide(failure.withMessage(place.get() + failure.message()));
    }
  }

  private void report(Failure failure) {
    if (own.rank() == 0) {
      decide(failure);
    } else {
      sendAll(Link.message(failure));
    }
  }

  /** The others hear first, or they would take this rank's exit for the cause. */
  private void decide(Failure failure) {
    outcome.decide(Optional.of(failure), () -> sendAll(Link.message(failure)));
  }

  private void sendAll(JsonNode message) {
    links.values().forEach(link -> link.send(message));
  }
}
