package dev.lockstep.strategy.internal.threads;

import dev.lockstep.BadInputException;
import dev.lockstep.LockstepException;
import dev.lockstep.cluster.Layout;
import dev.lockstep.comm.internal.Group;
import dev.lockstep.comm.internal.membership.CollectiveError;
import dev.lockstep.comm.internal.membership.Failure;
import dev.lockstep.comm.internal.membership.FailureDetector;
import dev.lockstep.tensor.internal.loading.Libtorch;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.atomic.AtomicReferenceArray;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Runs one body on every replica, stops all when one fails or none moves, and reports once. */
public final class ReplicaThreads {
  private static final Duration GRACE = Duration.ofSeconds(5);

  private final Layout layout;
  private final Duration timeout;
  private final Group group;
  private final @Nullable FailureDetector peers;
  private final ReplicaBarrier barrier;
  private final List<Thread> threads = new ArrayList<>();
  private final CountDownLatch ended;
  private final AtomicReference<@Nullable LockstepException> failure = new AtomicReference<>();
  private final AtomicReferenceArray<Supplier<String>> places;
  private final Watchdog watchdog;
  private volatile String firstName = "replica 0";

  /** {@code timeout} is how long all replicas together may go without a {@link #beat}. */
  public ReplicaThreads(Layout layout, Duration timeout, Group group) {
    peers = group.size() > 1 ? group.detector() : null;
    this.group = group;
    this.layout = layout;
    this.timeout = timeout;
    watchdog = new Watchdog(timeout);
    barrier = new ReplicaBarrier(layout);
    ended = new CountDownLatch(layout.replicas());
    places = new AtomicReferenceArray<>(layout.replicas());
  }

  public ReplicaBarrier barrier() {
    return barrier;
  }

  /**
   * Call once. Each replica's thread runs {@code enter}, {@code body} and, whatever happens, {@code
   * leave}. Returns when all have, or throws the first failure.
   */
  public <R> void run(List<R> replicas, Consumer<R> enter, Consumer<R> body, Consumer<R> leave) {
    CompilerDirectives.addOnce();
    for (int replica = 0; replica < layout.replicas(); replica++) {
      int index = replica;
      describe(index, () -> "start");
      Thread thread =
          new Thread(
              () -> runReplica(index, replicas.get(index), enter, body, leave),
              "lockstep-replica-" + index);
      thread.setDaemon(true);
      threads.add(thread);
    }
    if (peers == null) {
      supervise();
      return;
    }
    FailureDetector job = peers;
    // Replicas that are to go on must not be stopped in an update. Their next collective throws.
    Runnable alarm =
        () -> {
          if (!group.isRegrouping()) {
            stopAll(job.exception());
          }
        };
    Duration before = job.setTimeout(timeout);
    job.describe(() -> places.get(0).get() + ": ");
    job.addAlarm(alarm);
    try {
      supervise();
    } catch (LockstepException e) {
      throw job.raise(e);
    } finally {
      job.removeAlarm(alarm);
      job.describe(() -> "");
      job.setTimeout(before);
    }
  }

  private void supervise() {
    try {
      threads.forEach(Thread::start);
      watch();
    } catch (InterruptedException e) {
      fail(new LockstepException("interrupted", e));
      awaitGrace();
      Thread.currentThread().interrupt();
    } catch (OutOfMemoryError e) {
      fail(
          new LockstepException(
              "cannot start " + layout.replicas() + " replicas: " + e.getMessage(), e));
    }
    LockstepException first = failure.get();
    if (first != null) {
      throw first;
    }
  }

  /** Says that work goes on. Throws if another replica has failed. */
  public void beat() {
    barrier.throwIfAborted();
    watchdog.beat();
  }

  public Watchdog watchdog() {
    return watchdog;
  }

  /** Sets how an error names what a replica is doing, such as "step 12". */
  public void describe(int replica, Supplier<String> place) {
    places.set(replica, place);
  }

  /** Sets what an error calls replica 0, where that does more than a replica does. */
  public void nameFirst(String name) {
    firstName = name;
  }

  /** True if a replica could not be stopped. The memory that it uses must then not be freed. */
  public boolean isAnyAlive() {
    return ended.getCount() > 0;
  }

  private <R> void runReplica(
      int replica, R own, Consumer<R> enter, Consumer<R> body, Consumer<R> leave) {
    Runnable work =
        () -> {
          try {
            enter.accept(own);
            body.accept(own);
          } finally {
            leave.accept(own);
          }
        };
    try {
      Libtorch.asReplica(layout.threads(), layout.replicas(), work);
    } catch (ReplicaBarrier.Aborted echo) {
      // The first cause is already recorded.
    } catch (Throwable cause) {
      if (peers != null && Failure.behind(cause).isPresent()) {
        stopAll(peers.exception());
      } else {
        fail(placed(places.get(replica).get(), nameOf(replica), cause));
      }
    } finally {
      barrier.leave(replica);
      ended.countDown();
      if (!isAnyAlive()) {
        watchdog.close();
      }
    }
  }

  private void watch() throws InterruptedException {
    // A rank that waits for another is not the one that is stuck.
    if (peers == null
        ? watchdog.stalls(() -> {}, () -> false)
        : watchdog.stalls(peers::moved, peers::isWaiting)) {
      fail(stuck());
    }
    awaitGrace();
  }

  /**
   * An interrupt does not cut it short, since the caller then removes files that a replica may be
   * writing.
   */
  private void awaitGrace() {
    long end = System.nanoTime() + GRACE.toNanos();
    boolean interrupted = false;
    while (isAnyAlive() && end - System.nanoTime() > 0) {
      try {
        ended.await(end - System.nanoTime(), TimeUnit.NANOSECONDS);
      } catch (InterruptedException e) {
        interrupted = true;
      }
    }
    if (interrupted) {
      Thread.currentThread().interrupt();
    }
  }

  private String nameOf(int replica) {
    return replica == 0 ? firstName : "replica " + replica;
  }

  private LockstepException stuck() {
    int replica = IntStream.range(0, threads.size()).filter(barrier::isBusy).findFirst().orElse(0);
    return watchdog.stuck(places.get(replica).get() + ": " + nameOf(replica), threads.get(replica));
  }

  /** A replica's exception, with what it was doing in front. */
  public static LockstepException placed(String place, String who, Throwable cause) {
    String where = place + ": ";
    if (cause instanceof BadInputException) {
      return new BadInputException(where + cause.getMessage(), cause);
    } else if (cause instanceof CollectiveError) {
      return new LockstepException(where + cause.getMessage(), cause);
    }
    String what = cause instanceof LockstepException ? cause.getMessage() : cause.toString();
    return new LockstepException(where + who + " failed: " + what, cause);
  }

  /** Tells the other ranks at once, since a replica here may be waiting for them. */
  private void fail(LockstepException cause) {
    if (stopAll(cause) && peers != null) {
      peers.announce(cause);
    }
  }

  /** False if they have been stopped already. */
  private boolean stopAll(LockstepException cause) {
    boolean first = failure.compareAndSet(null, cause);
    if (first) {
      barrier.abort();
      watchdog.close();
      threads.stream()
          .filter(thread -> thread != Thread.currentThread())
          .forEach(Thread::interrupt);
    }
    return first;
  }
}
