package dev.lockstep.services.internal.servers;

import dev.lockstep.comm.internal.membership.Failure;
import dev.lockstep.comm.internal.membership.JobOutcome;
import dev.lockstep.comm.internal.membership.Membership;
import dev.lockstep.internal.Daemons;
import dev.lockstep.internal.Signals;
import dev.lockstep.services.internal.rpc.Caller;
import dev.lockstep.services.internal.rpc.Calls;
import java.time.Duration;
import java.util.Objects;
import java.util.Optional;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/** A worker's or server's heartbeat to the chief. The answers bring the job's end. */
final class HeartbeatClient implements AutoCloseable {
  final JobOutcome outcome = new JobOutcome(this::report);

  private final TaskContext context;
  private final Caller caller;
  private final String incarnation = UUID.randomUUID().toString();
  private final Signals signals;
  private volatile String signal = "";
  private volatile @Nullable Failure own;
  private volatile boolean decidedHere;

  HeartbeatClient(TaskContext context) {
    this.context = context;
    caller = context.connectToChief();
    signals = Signals.trap(name -> signal = name);
  }

  /** Calls to the chief. They outwait the heartbeat, which decides whether it is late or lost. */
  Calls chief() {
    Duration patience = context.setup.variables().startTimeout().plus(context.heartbeatPatience());
    return TaskContext.patient(caller, patience, outcome);
  }

  /** Runs the task's work, and returns when the job has ended well. */
  void run(Runnable work) {
    Daemons.start("heartbeat", this::beat);
    outcome.atEnd(caller::close);
    outcome.awaitEndOf(outcome.start("task", work));
    Optional<Failure> failure = outcome.verdict();
    if (failure.isPresent()) {
      throw failure.get().toException(!decidedHere, null);
    }
  }

  @Override
  public void close() {
    signals.close();
    caller.close();
  }

  private void report(Throwable thrown) {
    if (own == null) {
      own = Failure.of(thrown, context.rank(), context.nameOf(context.rank()));
    }
  }

  private void beat() {
    Membership.Peer chief = context.peer(0);
    Duration patience = context.setup.variables().startTimeout();
    Membership membership = new Membership(this::decideHere);
    membership.expect(chief, patience);
    try {
      for (; !outcome.isDecided(); patience = chief.patience()) {
        HeartbeatServer.Answer answer =
            ChiefCalls.beat(
                caller.patient(patience, () -> !outcome.endsWithin(TaskContext.RETRY)),
                new HeartbeatServer.Beat(context.rank(), incarnation, signal, own));
        membership.heard(chief, answer.incarnation());
        if (answer.ended()) {
          outcome.decide(Optional.ofNullable(answer.failure()));
        }
      }
    } catch (Caller.Unreachable e) {
      decideHere(
          Objects.requireNonNullElse(
              own, new Failure(Failure.Kind.DIED, 0, String.valueOf(e.getMessage()))));
    } catch (RuntimeException e) {
      decideHere(Failure.of(e, context.rank(), ""));
    }
  }

  private void decideHere(Failure failure) {
    decidedHere = true;
    outcome.decide(Optional.of(failure));
  }
}
