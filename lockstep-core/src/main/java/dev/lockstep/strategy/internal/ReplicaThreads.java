package dev.lockstep.strategy.internal;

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
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.atomic.AtomicReferenceArray;
import java.util.function.IntConsumer;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Runs one body on every replica, stops all when one fails or none moves, and reports once. */
public final class ReplicaThreads {
  private static final Duration GRACE = Duration.ofSeconds(5);
  private static final Duration LONGEST_TICK = Duration.ofSeconds(1);

  private final Layout layout;
  private final Duration timeout;
  private final @Nullable FailureDetector peers;
  private final ReplicaBarrier rendezvous;
  private final List<Thread> threads = new ArrayList<>();
  private final CountDownLatch ended;
  private final AtomicReference<@Nullable LockstepException> failure = new AtomicReference<>();
  private final AtomicReferenceArray<Supplier<String>> places;
  private volatile boolean moved;

  /** {@code timeout} is how long all replicas together may go without a {@link #beat}. */
  public ReplicaThreads(Layout layout, Duration timeout, Group group) {
    peers = group.size() > 1 ? group.session().watch() : null;
    this.layout = layout;
    this.timeout = timeout;
    rendezvous = new ReplicaBarrier(layout);
    ended = new CountDownLatch(layout.replicas());
    places = new AtomicReferenceArray<>(layout.replicas());
  }

  public ReplicaBarrier rendezvous() {
    return rendezvous;
  }

  /** Call once. Returns when every body has, or throws the first failure. */
  public void run(IntConsumer body) {
    for (int replica = 0; replica < layout.replicas(); replica++) {
      int index = replica;
      describe(index, () -> "start");
      Thread thread = new Thread(() -> runReplica(index, body), "lockstep-replica-" + index);
      thread.setDaemon(true);
      threads.add(thread);
    }
    if (peers == null) {
      supervise();
      return;
    }
    FailureDetector job = peers;
    Runnable alarm = () -> stopAll(job.exception());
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
    rendezvous.throwIfAborted();
    if (!moved) {
      moved = true;
    }
  }

  /** Sets how an error names what a replica is doing, such as "step 12". */
  public void describe(int replica, Supplier<String> place) {
    places.set(replica, place);
  }

  /** True if a replica could not be stopped. The memory that it uses must then not be freed. */
  public boolean isAnyAlive() {
    return ended.getCount() > 0;
  }

  private void runReplica(int replica, IntConsumer body) {
    try {
      Libtorch.asReplica(layout.threads(), layout.replicas(), () -> body.accept(replica));
    } catch (ReplicaBarrier.Aborted echo) {
      // The first cause is already recorded.
    } catch (Throwable cause) {
      if (peers != null && Failure.behind(cause).isPresent()) {
        stopAll(peers.exception());
      } else {
        fail(placed(places.get(replica).get(), replica, cause));
      }
    } finally {
      rendezvous.leave(replica);
      ended.countDown();
    }
  }

  /** Counts ticks rather than reading the clock, so that a suspended process is not late. */
  private void watch() throws InterruptedException {
    long tick =
        Math.max(1, Math.min(LONGEST_TICK.toNanos(), timeout.dividedBy(4).toMillis() * 1_000_000));
    Duration still = Duration.ZERO;
    while (!ended.await(tick, TimeUnit.NANOSECONDS)) {
      if (peers != null && moved) {
        peers.moved();
      }
      // A rank that waits for another is not the one that is stuck.
      still = moved || (peers != null && peers.isWaiting()) ? Duration.ZERO : still.plusNanos(tick);
      moved = false;
      if (still.compareTo(timeout) >= 0) {
        fail(stuck());
      }
      if (failure.get() != null) {
        awaitGrace();
        return;
      }
    }
  }

  private void awaitGrace() {
    try {
      ended.await(GRACE.toNanos(), TimeUnit.NANOSECONDS);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }

  private LockstepException stuck() {
    int replica =
        IntStream.range(0, threads.size()).filter(rendezvous::isBusy).findFirst().orElse(0);
    return stuck(places.get(replica).get() + ": replica " + replica, timeout, threads.get(replica));
  }

  /** The error for a thread that makes no progress, with its stack. */
  public static LockstepException stuck(String who, Duration timeout, Thread thread) {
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

  /** A replica's exception, with what it was doing in front. */
  public static LockstepException placed(String place, int replica, Throwable cause) {
    String where = place + ": ";
    if (cause instanceof BadInputException) {
      return new BadInputException(where + cause.getMessage(), cause);
    } else if (cause instanceof CollectiveError) {
      return new LockstepException(where + cause.getMessage(), cause);
    }
    String what = cause instanceof LockstepException ? cause.getMessage() : cause.toString();
    return new LockstepException(where + "replica " + replica + " failed: " + what, cause);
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
      rendezvous.abort();
      threads.stream()
          .filter(thread -> thread != Thread.currentThread())
          .forEach(Thread::interrupt);
    }
    return first;
  }
}
