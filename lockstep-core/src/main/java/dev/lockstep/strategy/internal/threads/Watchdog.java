package dev.lockstep.strategy.internal.threads;

import dev.lockstep.LockstepException;
import dev.lockstep.internal.Daemons;
import java.time.Duration;
import java.util.Arrays;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.Collectors;

/**
 * Holds work to the step's deadline, until it is closed. It counts ticks rather than reading the
 * clock, so that a suspended process is not late.
 */
public final class Watchdog implements AutoCloseable {
  private static final long LONGEST_TICK_MILLIS = 250;

  private final Duration timeout;
  private final CountDownLatch closed = new CountDownLatch(1);
  private volatile boolean moved;
  private volatile boolean excused;

  /** {@code timeout} is how long the work may go without a {@link #beat}. */
  Watchdog(Duration timeout) {
    this.timeout = timeout;
  }

  /** Watches the calling thread. {@code fail} gets the error with its stack, on another thread. */
  public static Watchdog overThisThread(
      Supplier<String> who, Duration timeout, Consumer<LockstepException> fail) {
    Watchdog watchdog = new Watchdog(timeout);
    Thread watched = Thread.currentThread();
    Daemons.start(
        "watchdog",
        () -> watchdog.reportStall(() -> fail.accept(watchdog.stuck(who.get(), watched))));
    return watchdog;
  }

  /** Says that work goes on. */
  public void beat() {
    if (!moved) {
      moved = true;
    }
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
    closed.countDown();
  }

  /** Waits until the work has stood still for too long, or else until it is closed. */
  boolean stalls(Runnable onProgress, BooleanSupplier isExcused) throws InterruptedException {
    long tick = Math.max(1, Math.min(LONGEST_TICK_MILLIS, timeout.toMillis() / 4));
    for (long still = 0; !closed.await(tick, TimeUnit.MILLISECONDS); ) {
      boolean progressed = moved;
      if (progressed) {
        moved = false;
        onProgress.run();
      }
      still = progressed || excused || isExcused.getAsBoolean() ? 0 : still + tick;
      if (still >= timeout.toMillis()) {
        return true;
      }
    }
    return false;
  }

  /** The error for a thread that makes no progress, with its stack. */
  LockstepException stuck(String who, Thread thread) {
    String stack =
        Arrays.stream(thread.getStackTrace())
            .limit(20)
            .map(frame -> "\n    at " + frame)
            .collect(Collectors.joining());
    return new LockstepException(
        who
            + " has made no progress for "
            + timeout.toMillis() / 1000.0
            + " s. If a step needs that long, raise cluster.step_timeout. It is"
            + stack);
  }

  private void reportStall(Runnable report) {
    try {
      if (stalls(() -> {}, () -> false)) {
        report.run();
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }
}
