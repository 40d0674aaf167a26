package dev.lockstep.launch.internal;

import dev.lockstep.comm.internal.membership.Failure;
import dev.lockstep.comm.internal.membership.Suspension;
import dev.lockstep.internal.Notice;
import dev.lockstep.launch.internal.agent.Frame;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** One start of all ranks, until the last has ended. */
final class Attempt {
  private static final Duration TICK = Duration.ofMillis(100);

  private static final Duration DYING = Duration.ofSeconds(10);

  /** How long ranks that were asked to stop get to finish their step and save. */
  private static final Duration SAVING = Duration.ofMinutes(10);

  private static final int SIGNALLED = 128;

  /**
   * Why the launcher asks the ranks to save and stop.
   *
   * @param words follow "stopped by"
   * @param regroups whether they are to go on, on other hosts
   */
  record StopReason(String words, boolean regroups) {}

  private record Event(HostPool.Allocation allocation, Frame frame) {}

  private final List<HostPool.Allocation> allocations;
  private final Console console;
  private final Program.RankRoles roles;
  private final List<HostPool.Allocation> allocationOf = new ArrayList<>();
  private final BlockingQueue<Event> events = new LinkedBlockingQueue<>();
  private final Set<Integer> running = new TreeSet<>();
  private final Map<Integer, byte[]> results = new TreeMap<>();

  /** In the order in which they count, among those of one kind. */
  private final Deque<Failure> failures = new ArrayDeque<>();

  private long ticksLeft = Long.MAX_VALUE;
  private boolean killed;
  private @Nullable StopReason stopReason;
  private boolean regroups;

  Attempt(List<HostPool.Allocation> allocations, Console console, Program.RankRoles roles) {
    this.roles = roles;
    this.allocations = allocations;
    this.console = console;
    allocations.forEach(
        allocation -> allocationOf.addAll(Collections.nCopies(allocation.ranks(), allocation)));
  }

  /**
   * Returns the first cause, if the ranks did not all succeed. {@code stop} gives a reason to stop.
   */
  Optional<Failure> run(RankCommand command, Supplier<Optional<StopReason>> stop)
      throws InterruptedException {
    allocations.forEach(allocation -> allocation.agent().listen(frame -> hear(allocation, frame)));
    for (int rank = 0; rank < allocationOf.size(); rank++) {
      running.add(rank);
      HostPool.Allocation host = allocationOf.get(rank);
      host.agent().send(command.order(host, rank, rank - allocationOf.indexOf(host)));
    }
    while (!running.isEmpty()) {
      Event event = events.poll(TICK.toMillis(), TimeUnit.MILLISECONDS);
      if (event != null) {
        handle(event.allocation(), event.frame());
      } else if (--ticksLeft <= 0) {
        giveUp();
      } else if (stopReason == null && failures.isEmpty()) {
        stop.get().ifPresent(this::stop);
      }
    }
    return cause();
  }

  /** What each rank left in its report, after a success. */
  List<byte[]> results() {
    return List.copyOf(results.values());
  }

  /** After a failure: whether it was only the stop for a change of hosts. */
  boolean regroups() {
    return regroups;
  }

  private void hear(HostPool.Allocation allocation, Frame frame) {
    if (frame.type() == Frame.Type.OUT || frame.type() == Frame.Type.ERR) {
      console.take(frame, allocation.agent().mirror());
    } else {
      events.add(new Event(allocation, frame));
    }
  }

  private void handle(HostPool.Allocation allocation, Frame frame) {
    switch (frame.type()) {
      case RENDEZVOUS ->
          allocations.stream()
              .filter(other -> allocation.equals(allocations.get(0)) && !other.equals(allocation))
              .forEach(other -> other.agent().send(frame));
      case EXIT -> ended(frame.number(0), frame.number(1), frame.data());
      case FROZEN -> outOfReach(frame.number(0), "is frozen: a signal has stopped it.");
      default -> {
        List<Integer> gone =
            running.stream().filter(rank -> allocationOf.get(rank).equals(allocation)).toList();
        running.removeAll(gone);
        if (!gone.isEmpty()) {
          outOfReach(gone.get(0), "was lost, because " + frame.word(0));
        }
      }
    }
  }

  private void outOfReach(int rank, String how) {
    fail(new Failure(Failure.Kind.SILENT, rank, name(rank) + " " + how), false);
  }

  private void ended(int rank, int status, byte[] report) {
    running.remove(rank);
    String lastWords = console.finish(rank);
    Optional<Failure> reported = status == 0 ? Optional.empty() : RankMain.failureIn(report);
    if (status == 0) {
      results.put(rank, report);
      if (!roles.expendable().isEmpty()
          && !roles.expendable().contains(rank)
          && roles.expendable().containsAll(running)) {
        giveUpWithin(Failure.SETTLING);
      }
    } else if (reported.isPresent()) {
      Failure failure = withoutMirror(reported.get(), rank);
      console.log(rank, (failure.message() + "\n" + failure.trace()).strip() + "\n");
      if (failure.kind() != Failure.Kind.STOPPED || rank == 0) {
        fail(failure, false);
      }
    } else if (!killed) {
      Failure.Kind kind =
          Stream.of(Failure.Kind.BAD_INPUT, Failure.Kind.STOPPED)
              .filter(each -> each.exitStatus() == status)
              .findFirst()
              .orElse(Failure.Kind.DIED);
      boolean fromOutside = status == SIGNALLED + 9 || status == SIGNALLED + 15;
      String message = name(rank) + " " + describe(status) + "." + (fromOutside ? "" : lastWords);
      // It says more than the other ranks' "ended without a word".
      boolean first =
          failures.stream().noneMatch(each -> each.kind() == kind && each.rank() != rank);
      fail(new Failure(kind, rank, message), first);
    }
  }

  private void fail(Failure failure, boolean first) {
    if (failure.isLoss() && roles.expendable().contains(failure.rank())) {
      if (stopReason == null) {
        console.note(Notice.ofLines(Notice.Level.WARNING, failure.message()));
      }
      return;
    }
    if (first) {
      failures.addFirst(failure);
    } else {
      failures.addLast(failure);
    }
    if (!killed) {
      giveUpWithin(failure.kind() == Failure.Kind.STOPPED ? DYING : Failure.SETTLING);
    }
  }

  private void giveUpWithin(Duration time) {
    ticksLeft = Math.min(ticksLeft, time.dividedBy(TICK));
  }

  private void stop(StopReason reason) {
    stopReason = reason;
    ticksLeft =
        (roles.expendable().containsAll(running) ? Failure.SETTLING : SAVING).dividedBy(TICK);
    allocations.forEach(allocation -> allocation.agent().send(Frame.of(Frame.Type.STOP)));
  }

  /** Kills the ranks. If even that has not ended them, their hosts are given up. */
  private void giveUp() {
    if (killed) {
      running.forEach(rank -> allocationOf.get(rank).agent().close());
      running.clear();
    }
    killed = true;
    ticksLeft = DYING.dividedBy(TICK);
    allocations.forEach(allocation -> allocation.agent().send(Frame.of(Frame.Type.KILL)));
  }

  private Optional<Failure> cause() {
    if (IntStream.range(0, allocationOf.size())
        .allMatch(rank -> results.containsKey(rank) || roles.expendable().contains(rank))) {
      return Optional.empty();
    }
    // Once rank 0 has saved and stopped, how the others ended no longer matters.
    Failure first =
        failures.stream()
            .filter(each -> each.kind() == Failure.Kind.STOPPED && each.rank() == 0)
            .findFirst()
            .or(() -> Failure.firstCause(failures.stream()))
            .orElse(new Failure(Failure.Kind.DIED, 0, "the ranks were stopped"));
    StopReason reason = stopReason;
    Suspension saved = first.suspension();
    if (reason != null && saved != null && saved.mayFollowTermination()) {
      regroups = reason.regroups();
      return Optional.of(withoutMirror(saved.by(reason.words()).toFailure(), 0));
    } else if (reason != null && first.kind() == Failure.Kind.DIED) {
      regroups = reason.regroups();
      String message = "ended by " + reason.words() + ", with no new checkpoint";
      return Optional.of(new Failure(Failure.Kind.LASTING, 0, message));
    }
    String log = first.isTransient() ? "\nIts log is " + console.logOf(first.rank()) : "";
    return Optional.of(first.withMessage(first.message() + log));
  }

  /** Has a rank's report name files as the launcher's host does. */
  private Failure withoutMirror(Failure failure, int rank) {
    return failure.withMessage(
        failure.message().replace(allocationOf.get(rank).agent().mirror(), ""));
  }

  private String name(int rank) {
    String who =
        roles.names().isEmpty() ? "rank " + rank : roles.names().get(rank) + " (rank " + rank + ")";
    return who + " on " + allocationOf.get(rank).agent().host.bareName();
  }

  private static String describe(int status) {
    return switch (status - SIGNALLED) {
      case 9 -> "was killed by SIGKILL, perhaps for lack of memory";
      case 15 -> "was ended by SIGTERM";
      case 6, 7, 11 -> "crashed, with signal " + (status - SIGNALLED);
      default -> "exited with status " + status;
    };
  }
}
