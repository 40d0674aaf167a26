package dev.lockstep.strategy.internal;

import dev.lockstep.LockstepException;
import dev.lockstep.internal.Daemons;
import dev.lockstep.internal.RunningTime;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.Supplier;

/** Holds a thread that is no replica to the step's deadline, until it is closed. */
public final class Watchdog implements AutoCloseable {
  private static final Duration TICK = Duration.ofMillis(250);

  private final CompletableFuture<Boolean> closed = new CompletableFuture<>();
  private volatile long movedAt = RunningTime.now();
  private volatile boolean excused;

  /** Watches the calling thread. {@code fail} gets the error with its stack, on another thread. */
  public Watchdog(String who, Duration timeout, Consumer<LockstepException> fail) {
    Thread watched = Thread.currentThread();
    Daemons.start(
        "watchdog",
        () -> {
          while (!Daemons.endsWithin(closed, TICK)) {
            if (!excused && RunningTime.hasPassed(timeout, movedAt)) {
              fail.accept(ReplicaThreads.stuck(who, timeout, watched));
              return;
            }
          }
        });
  }

  /** Says that work goes on. */
  public void beat() {
    movedAt = RunningTime.now();
  }

  /** Runs a wait that has a deadline of its own. */
  public <T> T excusing(Supplier<T> wait) {
    excused = true;
    try {
      return wait.get();
    } finally {
      beat();
      excused = false;
    }
  }

  @Override
  public void close() {
    closed.complete(true);
  }
}
