package dev.lockstep.comm.internal.membership;

import dev.lockstep.internal.Daemons;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Consumer;

/**
 * How the job ends, as one process learns it. The first verdict stands, and every wait ends with
 * it.
 */
public final class JobOutcome {
  /** Unwinds a thread once the job has ended. */
  public static final class Over extends Error {
    public Over() {
      super("the job has ended", null, false, false);
    }
  }

  private static final Duration UNWINDING = Duration.ofSeconds(3);

  private final CompletableFuture<Optional<Failure>> verdict = new CompletableFuture<>();
  private final List<Runnable> alarms = new CopyOnWriteArrayList<>();
  private final Consumer<Throwable> report;

  /** {@code report} passes on an exception of this process, so that a verdict follows. */
  public JobOutcome(Consumer<Throwable> report) {
    this.report = report;
  }

  /** An empty verdict is success. */
  public void decide(Optional<Failure> outcome) {
    decide(outcome, () -> {});
  }

  /** If this verdict is the first, {@code publish} runs before any thread here learns of it. */
  void decide(Optional<Failure> outcome, Runnable publish) {
    synchronized (this) {
      if (isDecided()) {
        return;
      }
      publish.run();
      verdict.complete(outcome);
    }
    alarms.forEach(Runnable::run);
  }

  public boolean isDecided() {
    return verdict.isDone();
  }

  public boolean endsWithin(Duration time) {
    return Daemons.endsWithin(verdict, time);
  }

  /** Waits for it. */
  public Optional<Failure> verdict() {
    return verdict.join();
  }

  /** Completes when either the work or the job has ended, well or badly. */
  CompletableFuture<Boolean> orEnd(CompletableFuture<?> work) {
    return CompletableFuture.anyOf(work, verdict).handle((result, thrown) -> true);
  }

  public void throwIfOver() {
    if (isDecided()) {
      throw new Over();
    }
  }

  /** Fails the job, unless it has ended. */
  public void fail(Throwable thrown) {
    if (!isDecided()) {
      report.accept(thrown);
    }
  }

  /** Runs work whose exception fails the job, on a new thread. */
  public Thread start(String name, Runnable work) {
    return Daemons.start(name, () -> guard(work));
  }

  private void guard(Runnable work) {
    try {
      work.run();
    } catch (RuntimeException | Error e) {
      fail(e);
    }
  }

  /** Waits for the verdict, and then briefly for a thread that may still be using tensors. */
  public void awaitEndOf(Thread thread) {
    verdict.join();
    try {
      thread.join(UNWINDING.toMillis());
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }

  /**
   * Runs {@code alarm} on some thread when the verdict comes, perhaps twice, to end calls that are
   * under way.
   */
  public void atEnd(Runnable alarm) {
    alarms.add(alarm);
    if (isDecided()) {
      alarm.run();
    }
  }

  void removeAlarm(Runnable alarm) {
    alarms.remove(alarm);
  }
}
