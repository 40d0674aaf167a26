package dev.lockstep.launch.internal;

import dev.lockstep.LockstepException;
import dev.lockstep.comm.internal.membership.Failure;
import dev.lockstep.internal.Notice;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Spelling;
import dev.lockstep.internal.Token;
import java.util.List;
import java.util.Optional;
import java.util.UUID;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;

/**
 * Runs a program on all its hosts to the end: starts it, and starts it again where that may help.
 */
public final class Supervision {
  private static final Attempt.StopReason NEW_HOSTS =
      new Attempt.StopReason("a change of hosts", true);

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
    try (HostPool pool = new HostPool(plan, program, console::note)) {
      List<HostPool.Allocation> allocations = pool.start();
      starting.run();
      Restarts restarts = new Restarts(plan.maxRestarts(), console::note);
      for (int starts = 0; ; starts++) {
        allocations.get(0).files().prepareOutputs(console::note);
        RankCommand command =
            new RankCommand(plan, program, starts, UUID.randomUUID().toString(), token);
        Attempt attempt = new Attempt(command, pool, allocations, restarts, console);
        Optional<Failure> failure = run(attempt, pool, allocations);
        if (failure.isEmpty()) {
          return attempt.results();
        }
        if (stop.get().isPresent()) {
          throw failure.get().toException(false, null);
        } else if (!program.resumes() && attempt.group().hasTrained()) {
          String why =
              failure.get().isTransient()
                  ? "\nThe job has no checkpoints, so it cannot start again."
                  : "";
          throw failure.get().withMessage(failure.get().message() + why).toException(false, null);
        } else if (attempt.regroups()) {
          console.note(Notice.info("the hosts have changed"));
        }
        String next = attempt.regroups() ? "going on" : restarts.allow(failure.get());
        allocations = pool.regroup();
        console.note(Notice.info(next + ", with " + describe(allocations)));
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new LockstepException("interrupted", e);
    }
  }

  private Optional<Failure> run(
      Attempt attempt, HostPool pool, List<HostPool.Allocation> allocations)
      throws InterruptedException {
    ElasticGroup group = attempt.group();
    Optional<Failure> failure =
        attempt.run(
            () -> reasonToStop(() -> !group.takesNewcomers() && pool.hasChangedFrom(allocations)));
    if (failure.isEmpty() || !group.firstHost().agent.isLost()) {
      group.firstHost().collectOutputs();
    }
    return failure;
  }

  private Optional<Attempt.StopReason> reasonToStop(BooleanSupplier needsOtherHosts) {
    Optional<Attempt.StopReason> asked = stop.get().map(by -> new Attempt.StopReason(by, false));
    return asked.isEmpty() && needsOtherHosts.getAsBoolean() ? Optional.of(NEW_HOSTS) : asked;
  }

  private static String describe(List<HostPool.Allocation> allocations) {
    return Spelling.count(HostPool.ranks(allocations), "rank")
        + " on "
        + Spelling.list(
            allocations.stream().map(allocation -> allocation.agent().host.name()).toList());
  }
}
