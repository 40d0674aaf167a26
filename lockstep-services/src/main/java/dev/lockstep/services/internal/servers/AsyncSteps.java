package dev.lockstep.services.internal.servers;

import java.util.HashMap;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.BooleanSupplier;
import java.util.function.LongToDoubleFunction;

/** Whole steps for whoever asks. Each is given until it has been done once. */
final class AsyncSteps implements WorkQueue.Supply {
  private final LongToDoubleFunction rate;
  private final int maxStaleness;
  private final BooleanSupplier needsChief;

  /**
   * Steps before {@link #cursor} that nobody is working on, each with the seat that is fetching its
   * rows, if any.
   */
  private final NavigableMap<Long, Optional<WorkQueue.Seat>> open = new TreeMap<>();

  /**
   * For each step under way, how many others have overlapped it. That is the most updates that it
   * can miss.
   */
  private final Map<Long, Integer> overlaps = new HashMap<>();

  private long cursor;
  private long end;
  private long started;

  /**
   * While {@code needsChief} says so, only rank 0 is served. A negative {@code maxStaleness} is no
   * bound.
   */
  AsyncSteps(
      long first,
      long end,
      LongToDoubleFunction rate,
      int maxStaleness,
      BooleanSupplier needsChief) {
    this.end = end;
    this.rate = rate;
    this.maxStaleness = maxStaleness;
    this.needsChief = needsChief;
    cursor = first;
    started = first;
  }

  /** From now on it gives only the steps that leave no gap. Returns their end. */
  long pause() {
    end = started;
    open.tailMap(end).clear();
    return end;
  }

  @Override
  public Optional<WorkItem> take(WorkQueue.Seat seat, long ticket) {
    boolean bounded = maxStaleness >= 0;
    if ((seat.rank() > 0 && needsChief.getAsBoolean())
        || (bounded
            && (overlaps.size() > maxStaleness
                || overlaps.values().stream().anyMatch(count -> count >= maxStaleness)))) {
      return Optional.empty();
    }
    // Its own first, then one that was given back, then a new one, and at the last another seat's.
    Optional<Long> chosen =
        heldBy(Optional.of(seat))
            .or(() -> heldBy(Optional.empty()))
            .or(this::fresh)
            .or(() -> Optional.ofNullable(open.ceilingKey(0L)));
    return chosen.map(step -> give(step, seat, ticket));
  }

  @Override
  public void settle(WorkItem item, boolean done) {
    overlaps.remove(item.step());
    if (!done) {
      open.put(item.step(), Optional.empty());
      open.replace(item.upcoming(), Optional.empty());
    }
  }

  private Optional<Long> heldBy(Optional<WorkQueue.Seat> seat) {
    return open.entrySet().stream()
        .filter(each -> each.getValue().equals(seat))
        .map(Map.Entry::getKey)
        .findFirst();
  }

  private Optional<Long> fresh() {
    return cursor < end ? Optional.of(cursor++) : Optional.empty();
  }

  private WorkItem give(long step, WorkQueue.Seat seat, long ticket) {
    open.remove(step);
    overlaps.replaceAll((other, count) -> count + 1);
    overlaps.put(step, overlaps.size());
    started = Math.max(started, step + 1);
    // Under a bound the steps go out in order, so none can be promised.
    Optional<Long> upcoming = maxStaleness >= 0 ? Optional.empty() : fresh();
    upcoming.ifPresent(next -> open.put(next, Optional.of(seat)));
    return new WorkItem(
        ticket, WorkItem.Kind.STEP, step, 0, 1, upcoming.orElse(-1L), rate.applyAsDouble(step));
  }
}
