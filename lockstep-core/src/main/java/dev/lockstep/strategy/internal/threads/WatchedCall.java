package dev.lockstep.strategy.internal.threads;

import dev.lockstep.internal.Daemons;
import java.lang.management.ManagementFactory;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;

/**
 * Runs work that has no steps to time on a thread of its own. No interrupt frees a thread that is
 * blocked on a file, so the caller stays free to leave it behind, and throws with its stack.
 */
public final class WatchedCall {

  private WatchedCall() {}

  /**
   * For work that may compute, or wait for other threads, for any time, but must not lie in one
   * system call for so long, unless it is {@code excused}.
   */
  public static <T> T unlessBlocked(
      String who, Duration timeout, BooleanSupplier excused, Supplier<T> work) {
    AtomicLong used = new AtomicLong();
    Watchdog watchdog = new Watchdog(timeout);
    CompletableFuture<T> result = new CompletableFuture<>();
    Thread thread =
        Daemons.start(
            "call",
            () -> {
              try {
                result.complete(work.get());
              } catch (Throwable e) {
                result.completeExceptionally(e);
              } finally {
                watchdog.close();
              }
            });
    boolean interrupted = false;
    try {
      while (true) {
        try {
          if (watchdog.stalls(() -> {}, () -> excused.getAsBoolean() || hasMoved(thread, used))) {
            RuntimeException stuck = watchdog.stuck(who, thread);
            thread.interrupt();
            throw stuck;
          }
          return Daemons.result(result);
        } catch (InterruptedException e) {
          interrupted = true;
          thread.interrupt();
        }
      }
    } finally {
      if (interrupted) {
        Thread.currentThread().interrupt();
      }
    }
  }

  /**
   * To Java, a thread in a system call is runnable. {@code used} is its CPU time at the last look.
   */
  private static boolean hasMoved(Thread thread, AtomicLong used) {
    if (thread.getState() != Thread.State.RUNNABLE) {
      return true;
    }
    long now = ManagementFactory.getThreadMXBean().getThreadCpuTime(thread.getId());
    return now < 0 || used.getAndSet(now) != now;
  }
}
