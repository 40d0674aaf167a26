package dev.lockstep.services.internal.servers;

import dev.lockstep.LockstepException;
import dev.lockstep.cluster.internal.Variables;
import dev.lockstep.comm.internal.membership.Failure;
import dev.lockstep.internal.Daemons;
import dev.lockstep.internal.Durations;
import dev.lockstep.internal.RunningTime;
import dev.lockstep.internal.Signals;
import dev.lockstep.services.internal.rpc.Caller;
import java.time.Duration;
import java.util.Objects;
import java.util.Optional;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/** A worker's or server's heartbeat to the chief. The answers bring the job's end. */
final class HeartbeatClient implements AutoCloseable {
  private static final Duration RETRY = Duration.ofMillis(100);

  final JobOutcome fate = new JobOutcome(this::report);
  final Caller chief;
  private final TaskContext station;
  private final int port;
  private final String incarnation = UUID.randomUUID().toString();
  private final Signals signals;
  private volatile String signal = "";
  private volatile @Nullable Failure own;
  private volatile boolean decidedHere;

  /** {@code port} is a server's own. */
  HeartbeatClient(TaskContext station, int port) {
    this.station = station;
    this.port = port;
    Duration timeout = station.setup.variables().startTimeout();
    long start = RunningTime.now();
    while (station.portOfChief().isEmpty()) {
      if (RunningTime.hasPassed(timeout, start)) {
        throw new LockstepException(
            station.nameOf(0) + " has not started within " + Durations.spell(timeout));
      }
      Daemons.pause(RETRY);
    }
    chief =
        station.connect(
            station.roles.tasks().get(0),
            station.portOfChief().orElseThrow(),
            station.setup.variables().heartbeatTimeout());
    signals = Signals.trap(name -> signal = name);
  }

  /** Runs the task's work, and returns when the job has ended well. */
  void run(Runnable work) {
    Daemons.start("heartbeat", this::beat);
    fate.atEnd(chief::close);
    fate.awaitEndOf(fate.start("task", work));
    Optional<Failure> failure = fate.verdict();
    if (failure.isPresent()) {
      throw failure.get().toException(!decidedHere, null);
    }
  }

  @Override
  public void close() {
    signals.close();
    chief.close();
  }

  private void report(Throwable thrown) {
    if (own == null) {
      own = Failure.of(thrown, station.rank(), station.nameOf(station.rank()));
    }
  }

  private void beat() {
    Variables variables = station.setup.variables();
    String chiefs = "";
    for (long heardAt = RunningTime.now(); !fate.isDecided(); ) {
      try {
        TaskRegistry.Answer answer =
            ChiefCalls.beat(
                chief, new TaskRegistry.Beat(station.rank(), incarnation, port, signal, own));
        heardAt = RunningTime.now();
        if (!chiefs.isEmpty() && !chiefs.equals(answer.incarnation())) {
          decideHere(
              new Failure(
                  Failure.Kind.DIED,
                  0,
                  station.nameOf(0) + " has been started again, so all tasks must be"));
        } else if (answer.ended()) {
          fate.decide(Optional.ofNullable(answer.failure()));
        }
        chiefs = answer.incarnation();
      } catch (Caller.Unreachable e) {
        Duration patience =
            chiefs.isEmpty() ? variables.startTimeout() : variables.heartbeatTimeout();
        if (!fate.endsWithin(RETRY) && RunningTime.hasPassed(patience, heardAt)) {
          decideHere(
              Objects.requireNonNullElse(
                  own,
                  new Failure(
                      Failure.Kind.DIED,
                      0,
                      "for " + Durations.spell(patience) + ", " + e.getMessage())));
        }
      } catch (RuntimeException e) {
        decideHere(Failure.of(e, station.rank(), ""));
      }
    }
  }

  private void decideHere(Failure failure) {
    decidedHere = true;
    fate.decide(Optional.of(failure));
  }
}
