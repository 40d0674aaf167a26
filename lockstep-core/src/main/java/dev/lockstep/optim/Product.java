package dev.lockstep.optim;

import java.util.Arrays;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.DoubleStream;
import java.util.stream.Stream;

/** Two schedules multiplied. */
record Product(Schedule first, Schedule second) implements Schedule {
  @Override
  public double factor(Position position) {
    return first.factor(position) * second.factor(position);
  }

  @Override
  public Schedule after(Interval interval, Map<String, Double> values) {
    return new Product(first.after(interval, values), second.after(interval, values));
  }

  @Override
  public Schedule withDirections(Predicate<String> higherIsBetter) {
    return new Product(first.withDirections(higherIsBetter), second.withDirections(higherIsBetter));
  }

  @Override
  public double[] state() {
    return DoubleStream.concat(Arrays.stream(first.state()), Arrays.stream(second.state()))
        .toArray();
  }

  @Override
  public Schedule withState(double[] state) {
    int split = first.state().length;
    return new Product(
        first.withState(Arrays.copyOf(state, split)),
        second.withState(Arrays.copyOfRange(state, split, state.length)));
  }

  @Override
  public Set<String> monitored() {
    return Stream.of(first, second)
        .flatMap(each -> each.monitored().stream())
        .collect(Collectors.toSet());
  }
}
