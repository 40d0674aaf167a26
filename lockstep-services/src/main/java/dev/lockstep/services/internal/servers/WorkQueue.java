package dev.lockstep.services.internal.servers;

import static java.util.Objects.requireNonNull;

import dev.lockstep.BadInputException;
import dev.lockstep.comm.internal.membership.JobOutcome;
import dev.lockstep.internal.Daemons;
import dev.lockstep.metrics.internal.LossTotals;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Where replicas take items and leave reports. What a lost one had taken goes back to the supply.
 */
final class WorkQueue {
  record Seat(int rank, int replica) {}

  /** The items of one stretch of work. It is called under the queue's lock. */
  interface Supply {
    /** Empty if there is nothing for this seat now. */
    Optional<WorkItem> take(Seat seat, long ticket);

    /** An item has ended: with a report, or else it must be given out again. */
    void settle(WorkItem item, boolean done);
  }

  @SuppressWarnings("ArrayRecordComponent") // Never compared.
  record Report(WorkItem item, byte[] content) {}

  private final Map<Seat, WorkItem> running = new HashMap<>();
  private final Deque<Report> reports = new ArrayDeque<>();
  private final Map<Integer, LossTotals> losses = new TreeMap<>();
  private final CompletableFuture<String> encoders;
  private @Nullable Supply supply;
  private long tickets;
  private volatile DrawnBatches drawn = DrawnBatches.NONE;
  private volatile byte[] buffers = new byte[0];

  WorkQueue(CompletableFuture<String> encoders) {
    this.encoders = encoders;
  }

  /** The chief's fitted encoders. Waits a moment for them. */
  Optional<String> encoders() {
    return Daemons.endsWithin(encoders, TaskRegistry.HELD)
        ? Optional.of(encoders.join())
        : Optional.empty();
  }

  /** Reports of earlier items no longer count. */
  synchronized void post(@Nullable Supply next) {
    supply = next;
    running.clear();
    reports.clear();
    losses.clear();
    notifyAll();
  }

  /** Changes the supply under the lock. */
  synchronized <T> T adjust(Supplier<T> change) {
    notifyAll();
    return change.get();
  }

  /** Waits a moment for one. */
  synchronized Optional<Report> report() {
    return await(() -> Optional.ofNullable(reports.poll()));
  }

  /** Safe to repeat: a seat that has not reported its item gets that one again. */
  synchronized Optional<WorkItem> next(Seat seat, long finished, byte[] report) {
    WorkItem last = running.get(seat);
    if (last != null && last.ticket() == finished) {
      running.remove(seat);
      requireNonNull(supply).settle(last, true);
      reports.add(new Report(last, report));
      notifyAll();
    }
    Function<Seat, @Nullable WorkItem> take =
        idle -> supply == null ? null : supply.take(seat, tickets++).orElse(null);
    return await(() -> Optional.ofNullable(running.computeIfAbsent(seat, take)));
  }

  /** The sum over the slices of the step under way, in their order, once all have come. */
  synchronized Optional<LossTotals> totals(long step, int part, LossTotals own) {
    WorkItem item =
        running.values().stream()
            .filter(each -> each.step() == step && each.part() == part)
            .findFirst()
            .orElseThrow(() -> new BadInputException("step " + step + " is not under way"));
    losses.put(part, own);
    notifyAll();
    return await(
        () -> {
          LossTotals total = new LossTotals();
          losses.values().forEach(total::add);
          return Optional.of(total).filter(all -> losses.size() == item.parts());
        });
  }

  synchronized void release(int rank) {
    for (Seat seat : List.copyOf(running.keySet())) {
      if (seat.rank() == rank) {
        requireNonNull(supply).settle(requireNonNull(running.remove(seat)), false);
        notifyAll();
      }
    }
  }

  /** The model's buffers, which go out with each item. */
  byte[] buffers() {
    return buffers;
  }

  void setBuffers(byte[] bytes) {
    buffers = bytes;
  }

  DrawnBatches drawn() {
    return drawn;
  }

  void setDrawn(DrawnBatches batches) {
    drawn = batches;
  }

  private synchronized <T> Optional<T> await(Supplier<Optional<T>> wanted) {
    long end = System.nanoTime() + TaskRegistry.HELD.toNanos();
    Optional<T> found = wanted.get();
    try {
      for (long left = end - System.nanoTime();
          found.isEmpty() && left > 0;
          left = end - System.nanoTime()) {
        TimeUnit.NANOSECONDS.timedWait(this, left);
        found = wanted.get();
      }
    } catch (InterruptedException e) {
      throw new JobOutcome.Over();
    }
    return found;
  }
}
