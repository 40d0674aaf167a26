package dev.lockstep.internal;

import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Supplier;

/** Threads that never keep the JVM alive. Uses the JDK alone, since the launch agent needs it. */
public final class Daemons {
  private static final long SLICE_MILLIS = 500;

  private Daemons() {}

  public static Thread start(String name, Runnable work) {
    Thread thread = named(name).newThread(work);
    thread.start();
    return thread;
  }

  public static ThreadFactory named(String name) {
    return work -> {
      Thread thread = new Thread(work, "lockstep-" + name);
      thread.setDaemon(true);
      return thread;
    };
  }

  /** Runs {@code work} on a new thread. */
  public static <T> CompletableFuture<T> supply(String name, Supplier<T> work) {
    return CompletableFuture.supplyAsync(work, task -> start(name, task));
  }

  /** As {@link #supply}, for work with no result. */
  public static CompletableFuture<Void> run(String name, Runnable work) {
    return CompletableFuture.runAsync(work, task -> start(name, task));
  }

  /** Throws what the work threw. The caller sees to a deadline. */
  public static <T> T result(CompletableFuture<T> work) {
    try {
      return work.join();
    } catch (CompletionException e) {
      if (e.getCause() instanceof Error error) {
        throw error;
      }
      throw e.getCause() instanceof RuntimeException cause ? cause : e;
    }
  }

  /**
   * Whether the work has ended, well or badly, within the time. An interrupt ends the wait. It is
   * made of short ones, so that a suspension of this process does not use it up.
   */
  public static boolean endsWithin(Future<?> work, Duration time) {
    for (long left = time.toMillis(); left > 0 && !work.isDone(); left -= SLICE_MILLIS) {
      try {
        work.get(Math.min(left, SLICE_MILLIS), TimeUnit.MILLISECONDS);
      } catch (InterruptedException e) {
        Thread.currentThread().interrupt();
        break;
      } catch (ExecutionException | TimeoutException e) {
        // The future's own state is the answer.
      }
    }
    return work.isDone();
  }

  /** For polling what offers no event. */
  public static void pause(Duration time) {
    LockSupport.parkNanos(time.toNanos());
  }
}
