package dev.lockstep.strategy.internal;

import dev.lockstep.internal.Daemons;
import dev.lockstep.internal.RunningTime;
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
  private static final Duration TICK = Duration.ofMillis(250);

  private WatchedCall() {}

  /**
   * For work that may compute, or wait for other threads, for any time, but must not lie in one
   * system call for so long, unless it is {@code excused}.
   */
  public static <T> T unlessBlocked(
      String who, Duration timeout, BooleanSupplier excused, Supplier<T> work) {
    AtomicLong used = new AtomicLong();
    CompletableFuture<T> result = new CompletableFuture<>();
    Thread thread =
        Daemons.start(
            "call",
            () -> {
              try {
                result.complete(work.get());
              } catch (Throwable e) {
                result.completeExceptionally(e);
              }
            });
    boolean interrupted = false;
    try {
      for (long movedAt = RunningTime.now(); !Daemons.endsWithin(result, TICK); ) {
        if (Thread.interrupted()) {
          interrupted = true;
          thread.interrupt();
        } else if (excused.getAsBoolean() || hasMoved(thread, used)) {
          movedAt = RunningTime.now();
        } else if (RunningTime.hasPassed(timeout, movedAt)) {
          RuntimeException stuck = ReplicaThreads.stuck(who, timeout, thread);
          thread.interrupt();
          throw stuck;
        }
      }
      return Daemons.result(result);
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
