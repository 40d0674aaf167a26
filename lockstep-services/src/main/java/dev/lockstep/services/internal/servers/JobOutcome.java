package dev.lockstep.services.internal.servers;

import dev.lockstep.comm.internal.membership.Failure;
import dev.lockstep.internal.Daemons;
import dev.lockstep.services.internal.rpc.Caller;
import dev.lockstep.services.internal.rpc.Calls;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;

/** How the job ends, as one process learns it. Every wait in the process ends with it. */
final class JobOutcome {
  /** Unwinds a thread once the job has ended. */
  static final class Over extends Error {
    Over() {
      super("the job has ended", null, false, false);
    }
  }

  private static final Duration RETRY = Duration.ofMillis(100);
  private static final Duration UNWINDING = Duration.ofSeconds(3);

  private final CompletableFuture<Optional<Failure>> verdict = new CompletableFuture<>();
  private final Consumer<Throwable> report;

  /** {@code report} passes on an exception of this process, so that a verdict follows. */
  JobOutcome(Consumer<Throwable> report) {
    this.report = report;
  }

  /** The first verdict stands. An empty one is success. */
  void decide(Optional<Failure> outcome) {
    verdict.complete(outcome);
  }

  boolean isDecided() {
    return verdict.isDone();
  }

  boolean endsWithin(Duration time) {
    return Daemons.endsWithin(verdict, time);
  }

  Optional<Failure> verdict() {
    return verdict.join();
  }

  void throwIfOver() {
    if (isDecided()) {
      throw new Over();
    }
  }

  /** Fails the job, unless it has ended. */
  void fail(Throwable thrown) {
    if (!isDecided()) {
      report.accept(thrown);
    }
  }

  /** Runs work whose exception fails the job, on a new thread. */
  Thread start(String name, Runnable work) {
    return Daemons.start(
        name,
        () -> {
          try {
            work.run();
          } catch (RuntimeException | Error e) {
            fail(e);
          }
        });
  }

  /** Waits for the verdict, and then briefly for a thread that may still be using tensors. */
  void awaitEndOf(Thread thread) {
    verdict.join();
    try {
      thread.join(UNWINDING.toMillis());
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }

  /**
   * Calls that are tried again while they get no answer, for so long. So each must be safe to
   * repeat.
   */
  Calls patient(Caller caller, Duration patience) {
    return untilOver(caller.patient(patience, () -> !endsWithin(RETRY)));
  }

  Calls untilOver(Calls calls) {
    return (name, body) -> {
      throwIfOver();
      return calls.call(name, body);
    };
  }

  /** Runs {@code close} when the verdict comes, to end calls that are under way. */
  @SuppressWarnings("FutureReturnValueIgnored") // Closing does not fail.
  void atEnd(Runnable close) {
    verdict.thenRun(close);
  }
}
