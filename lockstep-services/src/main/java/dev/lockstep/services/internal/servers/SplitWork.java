package dev.lockstep.services.internal.servers;

import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.BiPredicate;
import java.util.stream.IntStream;

/** One piece of work in parts, each for the seats that may take it. */
final class SplitWork implements WorkQueue.Supply {
  private final WorkItem pattern;
  private final BiPredicate<WorkQueue.Seat, Integer> mayTake;
  private final Set<Integer> open = new TreeSet<>();

  /** {@code pattern} has all but the ticket and the part. */
  SplitWork(WorkItem pattern, BiPredicate<WorkQueue.Seat, Integer> mayTake) {
    this.pattern = pattern;
    this.mayTake = mayTake;
    IntStream.range(0, pattern.parts()).forEach(open::add);
  }

  @Override
  public Optional<WorkItem> take(WorkQueue.Seat seat, long ticket) {
    Optional<Integer> part = open.stream().filter(each -> mayTake.test(seat, each)).findFirst();
    part.ifPresent(open::remove);
    return part.map(each -> pattern.forPart(ticket, each));
  }

  @Override
  public void settle(WorkItem item, boolean done) {
    if (!done) {
      open.add(item.part());
    }
  }
}
