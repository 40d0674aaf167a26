package dev.lockstep.launch.internal;

import dev.lockstep.LockstepException;
import dev.lockstep.comm.internal.membership.Failure;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Spelling;
import dev.lockstep.internal.Token;
import java.util.List;
import java.util.Optional;
import java.util.UUID;
import java.util.function.Supplier;

/**
 * Runs a program on all its hosts to the end: starts it, and starts it again where that may help.
 */
public final class Supervision {
  private static final String REGROUPING = "a change of hosts";

  private final Plan plan;
  private final Program program;
  private final Console console;
  private final Token token;
  private final Supplier<Optional<String>> stop;

  /** {@code stop} is asked often, and gives a reason once the ranks should save and stop. */
  public Supervision(Plan plan, Program program, Console console, Supplier<Optional<String>> stop) {
    this.plan = plan;
    this.program = program;
    this.console = console;
    this.stop = stop;
    token = plan.variables().token().orElseGet(Token::random);
  }

  /**
   * Returns what each rank left in its report, or throws the first cause. Either way no process is
   * left.
   *
   * @param starting is told when the hosts are ready, and the first ranks are about to start
   */
  public List<byte[]> run(Runnable starting) {
    Require.that(com.sun.jna.Platform.isLinux(), "jobs of several processes run on Linux only");
    try (HostPool fleet = new HostPool(plan, program, console::note)) {
      List<HostPool.Seat> seats = fleet.start();
      starting.run();
      int failures = 0;
      for (int starts = 0; ; starts++) {
        Attempt attempt = new Attempt(seats, console, program.cast());
        Optional<Failure> failure = run(attempt, fleet, seats, starts);
        if (failure.isEmpty()) {
          return attempt.results();
        }
        boolean regrouping =
            attempt.stopReason().equals(Optional.of(REGROUPING))
                && failure.get().message().contains(REGROUPING);
        if (stop.get().isPresent()
            || (!regrouping && (!failure.get().isTransient() || ++failures > plan.maxRestarts()))) {
          throw withCount(failure.get(), failures).toException(false, null);
        }
        console.note(regrouping ? "the hosts have changed" : "warning: " + failure.get().message());
        seats = fleet.regroup();
        console.note(
            (regrouping ? "going on" : "restart " + failures + " of " + plan.maxRestarts())
                + ", with "
                + describe(seats));
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new LockstepException("interrupted", e);
    }
  }

  private Optional<Failure> run(
      Attempt attempt, HostPool fleet, List<HostPool.Seat> seats, int starts)
      throws InterruptedException {
    FileTransfer first = seats.get(0).shipment();
    first.prepareOutputs(console::note);
    Optional<Failure> failure =
        attempt.run(
            new RankCommand(
                plan, program, HostPool.ranks(seats), starts, UUID.randomUUID().toString(), token),
            () ->
                stop.get()
                    .or(
                        () ->
                            Optional.of(REGROUPING).filter(reason -> fleet.hasChangedFrom(seats))));
    if (failure.isEmpty() || !first.site.isLost()) {
      first.collectOutputs();
    }
    return failure;
  }

  private Failure withCount(Failure failure, int failures) {
    return failures > 1 && failures > plan.maxRestarts()
        ? failure.withMessage(
            failure.message()
                + "\nThe job has used its "
                + Spelling.count(plan.maxRestarts(), "restart")
                + ".")
        : failure;
  }

  private static String describe(List<HostPool.Seat> seats) {
    return Spelling.count(HostPool.ranks(seats), "rank")
        + " on "
        + Spelling.list(seats.stream().map(seat -> seat.site().host.name()).toList());
  }
}
