package dev.lockstep.launch.internal;

import dev.lockstep.comm.internal.membership.Failure;
import dev.lockstep.launch.internal.agent.Frame;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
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
import java.util.regex.Matcher;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** One start of all ranks, until the last has ended. */
final class Attempt {
  private static final Duration TICK = Duration.ofMillis(100);

  /** After the first failure, how long the others get to say what they know. */
  private static final Duration SETTLING = Duration.ofSeconds(2);

  private static final Duration DYING = Duration.ofSeconds(10);

  /** How long ranks that were asked to stop get to finish their step and save. */
  private static final Duration SAVING = Duration.ofMinutes(10);

  private static final int SIGNALLED = 128;

  private record Event(HostPool.Seat seat, Frame frame) {}

  private final List<HostPool.Seat> seats;
  private final Console console;
  private final Program.Cast cast;
  private final List<HostPool.Seat> seatOf = new ArrayList<>();
  private final BlockingQueue<Event> events = new LinkedBlockingQueue<>();
  private final Set<Integer> running = new TreeSet<>();
  private final Map<Integer, byte[]> results = new TreeMap<>();

  /** In the order in which they count, among those of one kind. */
  private final Deque<Failure> failures = new ArrayDeque<>();

  private long ticksLeft = Long.MAX_VALUE;
  private boolean killed;
  private @Nullable String stopReason;

  Attempt(List<HostPool.Seat> seats, Console console, Program.Cast cast) {
    this.cast = cast;
    this.seats = seats;
    this.console = console;
    seats.forEach(seat -> seatOf.addAll(Collections.nCopies(seat.ranks(), seat)));
  }

  /**
   * Returns the first cause, if the ranks did not all succeed. {@code stop} gives a reason to stop.
   */
  Optional<Failure> run(RankCommand command, Supplier<Optional<String>> stop)
      throws InterruptedException {
    seats.forEach(seat -> seat.site().listen(frame -> hear(seat, frame)));
    for (int rank = 0; rank < seatOf.size(); rank++) {
      running.add(rank);
      seatOf
          .get(rank)
          .site()
          .send(command.order(seatOf.get(rank), rank, rank - seatOf.indexOf(seatOf.get(rank))));
    }
    while (!running.isEmpty()) {
      Event event = events.poll(TICK.toMillis(), TimeUnit.MILLISECONDS);
      if (event != null) {
        handle(event.seat(), event.frame());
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

  Optional<String> stopReason() {
    return Optional.ofNullable(stopReason);
  }

  private void hear(HostPool.Seat seat, Frame frame) {
    if (frame.type() == Frame.Type.OUT || frame.type() == Frame.Type.ERR) {
      console.take(frame, seat.site().mirror());
    } else {
      events.add(new Event(seat, frame));
    }
  }

  private void handle(HostPool.Seat seat, Frame frame) {
    switch (frame.type()) {
      case MEETING ->
          seats.stream()
              .filter(other -> seat.equals(seats.get(0)) && !other.equals(seat))
              .forEach(other -> other.site().send(frame));
      case EXIT -> ended(frame.number(0), frame.number(1), frame.data());
      case FROZEN ->
          fail(
              new Failure(
                  Failure.Kind.SILENT,
                  frame.number(0),
                  name(frame.number(0)) + " is frozen: a signal has stopped it."),
              false);
      default -> {
        List<Integer> gone =
            running.stream().filter(rank -> seatOf.get(rank).equals(seat)).toList();
        running.removeAll(gone);
        if (!gone.isEmpty()) {
          fail(
              new Failure(
                  Failure.Kind.SILENT,
                  gone.get(0),
                  name(gone.get(0)) + " was lost, because " + frame.word(0)),
              false);
        }
      }
    }
  }

  private void ended(int rank, int status, byte[] report) {
    running.remove(rank);
    String lastWords = console.finish(rank);
    Optional<Failure> reported = status == 0 ? Optional.empty() : RankMain.failureIn(report);
    if (status == 0) {
      results.put(rank, report);
      if (!cast.expendable().isEmpty()
          && !cast.expendable().contains(rank)
          && cast.expendable().containsAll(running)) {
        ticksLeft = Math.min(ticksLeft, SETTLING.dividedBy(TICK));
      }
    } else if (reported.isPresent()) {
      Failure failure =
          reported
              .get()
              .withMessage(reported.get().message().replace(seatOf.get(rank).site().mirror(), ""));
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
      // It says more than the other ranks' "ended without a word".
      fail(
          new Failure(
              kind,
              rank,
              name(rank)
                  + " "
                  + describe(status)
                  + "."
                  + (status == SIGNALLED + 9 || status == SIGNALLED + 15 ? "" : lastWords)),
          failures.stream().noneMatch(each -> each.kind() == kind && each.rank() != rank));
    }
  }

  private void fail(Failure failure, boolean first) {
    boolean lost = failure.kind() == Failure.Kind.DIED || failure.kind() == Failure.Kind.SILENT;
    if (lost && cast.expendable().contains(failure.rank())) {
      if (stopReason == null) {
        console.note("warning: " + failure.message());
      }
      return;
    }
    if (first) {
      failures.addFirst(failure);
    } else {
      failures.addLast(failure);
    }
    ticksLeft =
        killed
            ? ticksLeft
            : Math.min(
                ticksLeft,
                (failure.kind() == Failure.Kind.STOPPED ? DYING : SETTLING).dividedBy(TICK));
  }

  private void stop(String reason) {
    stopReason = reason;
    ticksLeft = (cast.expendable().containsAll(running) ? SETTLING : SAVING).dividedBy(TICK);
    seats.forEach(seat -> seat.site().send(Frame.of(Frame.Type.STOP)));
  }

  /** Kills the ranks. If even that has not ended them, their hosts are given up. */
  private void giveUp() {
    if (killed) {
      running.forEach(rank -> seatOf.get(rank).site().close());
      running.clear();
    }
    killed = true;
    ticksLeft = DYING.dividedBy(TICK);
    seats.forEach(seat -> seat.site().send(Frame.of(Frame.Type.KILL)));
  }

  private Optional<Failure> cause() {
    if (IntStream.range(0, seatOf.size())
        .allMatch(rank -> results.containsKey(rank) || cast.expendable().contains(rank))) {
      return Optional.empty();
    }
    // Once rank 0 has saved and stopped, how the others ended no longer matters.
    Failure first =
        failures.stream()
            .filter(each -> each.kind() == Failure.Kind.STOPPED && each.rank() == 0)
            .findFirst()
            .or(() -> failures.stream().min(Comparator.comparing(Failure::kind)))
            .orElse(new Failure(Failure.Kind.DIED, 0, "the ranks were stopped"));
    String reason = stopReason;
    if (first.kind() == Failure.Kind.STOPPED) {
      return Optional.of(
          reason == null
              ? first
              : first.withMessage(
                  first
                      .message()
                      .replaceFirst(
                          "by (SIGTERM|another rank's request)",
                          Matcher.quoteReplacement("by " + reason))));
    } else if (reason != null && first.kind() == Failure.Kind.DIED) {
      return Optional.of(
          new Failure(Failure.Kind.LASTING, 0, "ended by " + reason + ", with no new checkpoint"));
    }
    return Optional.of(
        first.isTransient()
            ? first.withMessage(first.message() + "\nIts log is " + console.logOf(first.rank()))
            : first);
  }

  private String name(int rank) {
    return (cast.roles().isEmpty()
            ? "rank " + rank
            : cast.roles().get(rank) + " (rank " + rank + ")")
        + " on "
        + seatOf.get(rank).site().host.bareName();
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
