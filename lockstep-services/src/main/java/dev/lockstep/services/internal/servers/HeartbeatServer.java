package dev.lockstep.services.internal.servers;

import dev.lockstep.comm.internal.membership.Failure;
import dev.lockstep.comm.internal.membership.Heartbeat;
import dev.lockstep.comm.internal.membership.JobOutcome;
import dev.lockstep.comm.internal.membership.Membership;
import dev.lockstep.internal.Daemons;
import dev.lockstep.internal.Notice;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.RunningTime;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.function.IntConsumer;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** The chief's end of the tasks' heartbeats. It decides how the job ends, and answers with that. */
final class HeartbeatServer implements Membership.Listener, AutoCloseable {
  /**
   * What a task says with each heartbeat.
   *
   * @param incarnation differs for each start of a process
   * @param signal one that it has received, or empty
   */
  record Beat(int rank, String incarnation, String signal, @Nullable Failure failure) {}

  record Answer(String incarnation, boolean ended, @Nullable Failure failure) {}

  final JobOutcome outcome = new JobOutcome(thrown -> failed(Failure.of(thrown, 0, "")));

  private final TaskContext context;
  private final IntConsumer release;
  private final String incarnation = UUID.randomUUID().toString();
  private final Membership membership = new Membership(this);
  private final List<Membership.Peer> tasks;
  private final Set<Integer> told = ConcurrentHashMap.newKeySet();
  private final BlockingQueue<Notice> news = new LinkedBlockingQueue<>();
  private final CompletableFuture<String> signal = new CompletableFuture<>();
  private final CompletableFuture<Boolean> closed = new CompletableFuture<>();

  /** {@code release} takes back the work that a rank holds. */
  HeartbeatServer(TaskContext context, IntConsumer release) {
    this.context = context;
    this.release = release;
    int size = context.roles.trainers().size() + context.roles.servers().size();
    tasks = IntStream.range(1, size).mapToObj(context::peer).toList();
    tasks.forEach(task -> membership.expect(task, context.setup.variables().startTimeout()));
    Heartbeat.start("membership", closed, this::check);
  }

  /**
   * Runs the chief's work, and tells every task how the job has ended. Throws its first failure.
   */
  void run(Runnable work) {
    outcome.awaitEndOf(outcome.start("chief", () -> succeedAfter(work)));
    // A task that is still starting would otherwise wait for a chief that has gone.
    Duration patience = context.setup.variables().heartbeatTimeout();
    long start = RunningTime.now();
    while (!told.containsAll(ranks()) && !RunningTime.hasPassed(patience, start)) {
      Daemons.pause(Heartbeat.PERIOD);
    }
    Optional<Failure> failure = outcome.verdict();
    if (failure.isPresent()) {
      throw failure.get().toException(false, null);
    }
  }

  Answer beat(Beat beat) {
    requireKnown(beat.rank());
    if (beat.failure() != null) {
      failed(beat.failure());
    }
    membership.heard(tasks.get(beat.rank() - 1), beat.incarnation());
    if (!beat.signal().isEmpty()) {
      signal.complete(beat.signal());
    }
    if (!outcome.endsWithin(TaskRegistry.HELD)) {
      return new Answer(incarnation, false, null);
    }
    told.add(beat.rank());
    return new Answer(incarnation, true, outcome.verdict().orElse(null));
  }

  void requireKnown(int rank) {
    Require.that(
        rank >= 1 && rank <= tasks.size(),
        "the chief knows of no task number " + rank + "; all tasks need the same cluster");
  }

  /** The workers and servers that are not lost. */
  List<Integer> ranks() {
    return membership.view().peers().stream().map(Membership.Peer::rank).toList();
  }

  /** How many trainers are there now. */
  int trainers() {
    return 1 + (int) ranks().stream().filter(context::trains).count();
  }

  /** The first signal that a task has received. */
  Optional<String> suspension() {
    return signal.isDone() ? Optional.of(signal.join()) : Optional.empty();
  }

  List<Notice> takeNews() {
    List<Notice> taken = new ArrayList<>();
    news.drainTo(taken);
    return taken;
  }

  @Override
  public void failed(Failure failure) {
    outcome.decide(Optional.of(failure));
  }

  @Override
  public void dropped(Membership.Peer worker, Failure why) {
    news.add(Notice.warning(why.message() + " The others take over its rows."));
    release.accept(worker.rank());
  }

  @Override
  public void returned(Membership.Peer worker) {
    news.add(Notice.info(worker.name() + " is back"));
  }

  @Override
  public void close() {
    closed.complete(true);
  }

  private void succeedAfter(Runnable work) {
    work.run();
    outcome.decide(Optional.empty());
  }

  private void check() {
    membership.check();
    // One that is lost may have woken for just long enough to take more work.
    List<Integer> there = ranks();
    IntStream.rangeClosed(1, tasks.size()).filter(rank -> !there.contains(rank)).forEach(release);
  }
}
