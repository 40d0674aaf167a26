package dev.lockstep.strategy.internal.threads;

import static java.util.Objects.requireNonNull;

import dev.lockstep.LockstepException;
import dev.lockstep.cluster.Layout;
import dev.lockstep.internal.Timeline;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Where the replicas of a process meet. Each posts a sequence of values, and may wait for all the
 * values at a position. A replica may leave out at most one wait in a row.
 *
 * <p>Waits have no deadline of their own: {@link ReplicaThreads} watches, and aborts them.
 */
public final class ReplicaBarrier {
  /** Unwinds a replica after another has failed. An error, so that users' catch blocks miss it. */
  static final class Aborted extends Error {
    Aborted() {
      super("another replica failed", null, false, false);
    }
  }

  private static final int RING = 4;
  private static final long SPIN_NANOS = 20_000;

  /** Waking a parked thread costs as much as a small step, so replicas stay awake this long. */
  private static final long YIELD_NANOS = 5_000_000;

  private static final class Seat {
    final @Nullable Object[] values = new Object[RING];
    final @Nullable String[] purposes = new String[RING];
    volatile long posted;
    volatile boolean waiting;
    volatile boolean left;
    volatile @Nullable Thread parked;
  }

  private final List<Seat> seats;
  private final long awakeNanos;
  private volatile boolean aborted;

  ReplicaBarrier(Layout layout) {
    seats = Stream.generate(Seat::new).limit(layout.replicas()).toList();
    awakeNanos = layout.replicas() * layout.threads() > layout.cores() ? 0 : YIELD_NANOS;
  }

  public int size() {
    return seats.size();
  }

  /** Posts a value and waits for everybody's, which come in replica order. */
  public <T> List<T> exchange(int replica, String purpose, T value) {
    post(replica, purpose, value);
    return awaitLast(replica);
  }

  /** Replica 0 does {@code work} while the others wait, and all get its result. */
  public <T> T fromFirst(int replica, String purpose, Supplier<T> work) {
    Optional<T> own = replica == 0 ? Optional.of(work.get()) : Optional.empty();
    return exchange(replica, purpose, own).get(0).orElseThrow();
  }

  /** {@code purpose} must be the same on all replicas; it catches loops that have diverged. */
  public void post(int replica, String purpose, Object value) {
    throwIfAborted();
    Seat seat = seats.get(replica);
    long position = seat.posted;
    seat.values[(int) (position % RING)] = value;
    seat.purposes[(int) (position % RING)] = purpose;
    seat.posted = position + 1;
    wakeAll();
  }

  /** Waits for everybody's value at the position of this replica's last post. */
  @SuppressWarnings("unchecked") // Equal purposes mean equal types.
  public <T> List<T> awaitLast(int replica) {
    Seat own = seats.get(replica);
    int slot = (int) ((own.posted - 1) % RING);
    List<T> values = new ArrayList<>(seats.size());
    for (int other = 0; other < seats.size(); other++) {
      Seat seat = seats.get(other);
      boolean came = awaitPost(own, seat);
      if (!came || !Objects.equals(seat.purposes[slot], own.purposes[slot])) {
        throw new LockstepException(
            "replica "
                + replica
                + " called "
                + own.purposes[slot]
                + ", but replica "
                + other
                + (came ? " called " + seat.purposes[slot] : " has returned")
                + ". Every replica must make the same calls in the same order.");
      }
      values.add((T) requireNonNull(seat.values[slot]));
    }
    return values;
  }

  void leave(int replica) {
    seats.get(replica).left = true;
    wakeAll();
  }

  void abort() {
    aborted = true;
    wakeAll();
  }

  void throwIfAborted() {
    if (aborted) {
      throw new Aborted();
    }
  }

  /** Whether a replica is neither waiting for another nor finished. */
  boolean isBusy(int replica) {
    return !seats.get(replica).waiting && !seats.get(replica).left;
  }

  /** False if {@code other} has left, and so will never catch up. */
  private boolean awaitPost(Seat own, Seat other) {
    if (other.posted >= own.posted) {
      return true;
    }
    return Timeline.unlessWaiting(Timeline.Phase.WAITING, () -> awaitLate(own, other));
  }

  private boolean awaitLate(Seat own, Seat other) {
    own.waiting = true;
    try {
      long start = System.nanoTime();
      while (other.posted < own.posted && !other.left) {
        throwIfAborted();
        pause(own, other, System.nanoTime() - start);
      }
      throwIfAborted();
      return other.posted >= own.posted;
    } finally {
      own.waiting = false;
    }
  }

  @SuppressWarnings("ThreadPriorityCheck") // Only speed depends on the yield.
  private void pause(Seat own, Seat other, long waited) {
    if (waited < Math.min(SPIN_NANOS, awakeNanos)) {
      Thread.onSpinWait();
    } else if (waited < awakeNanos) {
      Thread.yield();
    } else {
      own.parked = Thread.currentThread();
      if (other.posted < own.posted && !other.left && !aborted) {
        LockSupport.park(this);
      }
      own.parked = null;
    }
  }

  private void wakeAll() {
    for (Seat seat : seats) {
      LockSupport.unpark(seat.parked);
    }
  }
}
