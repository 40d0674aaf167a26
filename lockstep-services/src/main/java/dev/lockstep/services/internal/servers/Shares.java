package dev.lockstep.services.internal.servers;

import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.BiPredicate;
import java.util.stream.IntStream;

/** One piece of work in parts, each for the seats that may take it. */
final class Shares implements Board.Supply {
  private final Order pattern;
  private final BiPredicate<Board.Seat, Integer> mayTake;
  private final Set<Integer> open = new TreeSet<>();

  /** {@code pattern} has all but the ticket and the part. */
  Shares(Order pattern, BiPredicate<Board.Seat, Integer> mayTake) {
    this.pattern = pattern;
    this.mayTake = mayTake;
    IntStream.range(0, pattern.parts()).forEach(open::add);
  }

  @Override
  public Optional<Order> take(Board.Seat seat, long ticket) {
    Optional<Integer> part = open.stream().filter(each -> mayTake.test(seat, each)).findFirst();
    part.ifPresent(open::remove);
    return part.map(
        each ->
            new Order(
                ticket,
                pattern.kind(),
                pattern.step(),
                each,
                pattern.parts(),
                pattern.upcoming(),
                pattern.rate()));
  }

  @Override
  public void settle(Order order, boolean done) {
    if (!done) {
      open.add(order.part());
    }
  }
}
