package dev.lockstep.launch.internal;

import dev.lockstep.comm.internal.membership.Failure;
import dev.lockstep.comm.internal.membership.Suspension;
import dev.lockstep.comm.internal.regrouping.RankStatus;
import dev.lockstep.internal.Notice;
import dev.lockstep.launch.internal.agent.Frame;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Collections;
import java.util.Comparator;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** One start of all ranks, until the last has ended. Ranks may be lost and join meanwhile. */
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

  private record Event(FileTransfer host, Frame frame) {}

  private final Console console;
  private final Program.RankRoles roles;
  private final BlockingQueue<Event> events = new LinkedBlockingQueue<>();
  private final RankTable table;
  private final ElasticGroup group;
  private final Map<Integer, byte[]> results = new TreeMap<>();

  /** In the order in which they count, among those of one kind. */
  private final Deque<Failure> failures = new ArrayDeque<>();

  private long ticksLeft = Long.MAX_VALUE;
  private boolean killed;
  private @Nullable StopReason stopReason;
  private boolean regroups;

  /** Starts the ranks. {@link #run} must follow. */
  Attempt(
      RankCommand command,
      HostPool pool,
      List<HostPool.Allocation> allocations,
      Restarts restarts,
      Console console) {
    this.console = console;
    roles = command.program().roles();
    table = new RankTable(command, this::hear);
    Capacity capacity = new Capacity(pool, table, restarts);
    group = new ElasticGroup(command.plan(), table, allocations, capacity, restarts, console::note);
  }

  /**
   * Returns the first cause, if the ranks did not all succeed. {@code stop} gives a reason to stop.
   */
  Optional<Failure> run(Supplier<Optional<StopReason>> stop) throws InterruptedException {
    while (!table.all().isEmpty()) {
      Event event = events.poll(TICK.toMillis(), TimeUnit.MILLISECONDS);
      if (event != null) {
        handle(event.host(), event.frame());
      } else if (--ticksLeft <= 0) {
        giveUp();
      } else if (stopReason == null && failures.isEmpty()) {
        stop.get().ifPresent(this::stop);
      }
      if (failures.isEmpty() && !killed) {
        group.advance().ifPresent(failure -> fail(failure, true));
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

  ElasticGroup group() {
    return group;
  }

  private void hear(FileTransfer host, Frame frame) {
    if (frame.type() == Frame.Type.OUT || frame.type() == Frame.Type.ERR) {
      int rank = table.find(host, frame).map(process -> process.rank).orElse(frame.number(0));
      console.take(rank, frame, host.agent.mirror());
    } else {
      events.add(new Event(host, frame));
    }
  }

  private void handle(FileTransfer host, Frame frame) {
    switch (frame.type()) {
      case RENDEZVOUS ->
          table.all().stream()
              .map(process -> process.host)
              .distinct()
              .filter(other -> host.equals(group.firstHost()) && !other.equals(host))
              .forEach(other -> other.agent.send(frame));
      case MAIL -> table.find(host, frame).ifPresent(process -> group.hear(process, frame));
      case EXIT ->
          table
              .find(host, frame)
              .ifPresent(process -> ended(process, frame.number(1), frame.data()));
      case FROZEN ->
          table
              .find(host, frame)
              .ifPresent(
                  process -> outOfReach(List.of(process), "is frozen: a signal has stopped it."));
      default -> {
        List<LaunchedRank> gone = table.on(host);
        gone.forEach(table::remove);
        if (!gone.isEmpty()) {
          outOfReach(gone, "was lost, because " + frame.word(0));
        }
      }
    }
  }

  private void outOfReach(List<LaunchedRank> processes, String how) {
    LaunchedRank first = Collections.min(processes, Comparator.comparing(each -> each.rank));
    fail(processes, new Failure(Failure.Kind.SILENT, first.rank, name(first) + " " + how), false);
  }

  private void ended(LaunchedRank process, int status, byte[] report) {
    table.remove(process);
    int rank = process.rank;
    String lastWords = console.finish(rank);
    Optional<Failure> reported = status == 0 ? Optional.empty() : RankMain.failureIn(report);
    if (process.isDismissed) {
      return;
    } else if (status == 0) {
      results.put(rank, report);
      group.finish(process);
      if (!roles.expendable().isEmpty()
          && !roles.expendable().contains(rank)
          && areOnlyExpendableLeft()) {
        giveUpWithin(Failure.SETTLING);
      } else if (group.isFinished(Set.of())) {
        giveUpWithin(DYING);
      }
    } else if (reported.isPresent()) {
      Failure failure = withoutMirror(reported.get(), process.host);
      console.log(rank, (failure.message() + "\n" + failure.trace()).strip() + "\n");
      if (failure.kind() != Failure.Kind.STOPPED || rank == 0) {
        fail(List.of(process), failure, false);
      }
      process.status = RankStatus.AWAY;
    } else if (!killed) {
      Failure.Kind kind =
          Stream.of(Failure.Kind.BAD_INPUT, Failure.Kind.STOPPED)
              .filter(each -> each.exitStatus() == status)
              .findFirst()
              .orElse(Failure.Kind.DIED);
      boolean fromOutside = status == SIGNALLED + 9 || status == SIGNALLED + 15;
      String message =
          name(process) + " " + describe(status) + "." + (fromOutside ? "" : lastWords);
      // It says more than the other ranks' "ended without a word".
      boolean first =
          failures.stream().noneMatch(each -> each.kind() == kind && each.rank() != rank);
      fail(List.of(process), new Failure(kind, rank, message), first);
    }
  }

  private void fail(List<LaunchedRank> processes, Failure failure, boolean first) {
    if (!failures.isEmpty() || !group.outlives(processes, failure)) {
      fail(failure, first);
    }
  }

  private void fail(Failure failure, boolean first) {
    if (failure.isLoss() && roles.expendable().contains(failure.rank())) {
      if (stopReason == null) {
        console.note(Notice.ofLines(Notice.Level.WARNING, failure.message()));
      }
      return;
    }
    failures.addAll(group.abandon());
    if (first) {
      failures.addFirst(failure);
    } else {
      failures.addLast(failure);
    }
    if (!killed) {
      giveUpWithin(failure.kind() == Failure.Kind.STOPPED ? DYING : Failure.SETTLING);
    }
  }

  private boolean areOnlyExpendableLeft() {
    return table.all().stream().allMatch(each -> roles.expendable().contains(each.rank));
  }

  private void giveUpWithin(Duration time) {
    ticksLeft = Math.min(ticksLeft, time.dividedBy(TICK));
  }

  private void stop(StopReason reason) {
    stopReason = reason;
    ticksLeft = (areOnlyExpendableLeft() ? Failure.SETTLING : SAVING).dividedBy(TICK);
    group.stop();
    table.sendAll(Frame.of(Frame.Type.STOP));
  }

  /** Kills the ranks. If even that has not ended them, their hosts are given up. */
  private void giveUp() {
    if (killed) {
      table.all().forEach(process -> process.host.agent.close());
      table.all().forEach(table::remove);
    }
    killed = true;
    ticksLeft = DYING.dividedBy(TICK);
    table.sendAll(Frame.of(Frame.Type.KILL));
  }

  private Optional<Failure> cause() {
    if (group.isFinished(roles.expendable())) {
      return Optional.empty();
    }
    failures.addAll(group.abandon());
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
      return Optional.of(withoutMirror(saved.by(reason.words()).toFailure(), group.firstHost()));
    } else if (reason != null && first.kind() == Failure.Kind.DIED) {
      regroups = reason.regroups();
      String message = "ended by " + reason.words() + ", with no new checkpoint";
      return Optional.of(new Failure(Failure.Kind.LASTING, 0, message));
    }
    String log = first.isTransient() ? "\nIts log is " + console.logOf(first.rank()) : "";
    return Optional.of(first.withMessage(first.message() + log));
  }

  /** Has a rank's report name files as the launcher's host does. */
  private static Failure withoutMirror(Failure failure, FileTransfer host) {
    return failure.withMessage(failure.message().replace(host.agent.mirror(), ""));
  }

  private String name(LaunchedRank process) {
    int rank = process.rank;
    String who =
        roles.names().isEmpty() ? "rank " + rank : roles.names().get(rank) + " (rank " + rank + ")";
    return who + " on " + process.hostName();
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
