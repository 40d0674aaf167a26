package dev.lockstep.train;

import dev.lockstep.internal.Notice;
import dev.lockstep.nn.LoadReport;
import dev.lockstep.nn.Module;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Function;

/**
 * What a new model's weights start from.
 *
 * @param load overwrites them, and gives a report if it may have left some out
 * @param classes those that the weights' outputs stand for, or none
 */
record InitialWeights(Function<Module, Optional<LoadReport>> load, List<String> classes) {
  /** The model's own, which follow from the seed. */
  static final InitialWeights FRESH = whole(module -> {}, List.of());

  static InitialWeights whole(Consumer<Module> load, List<String> classes) {
    return new InitialWeights(
        module -> {
          load.accept(module);
          return Optional.empty();
        },
        classes);
  }

  /** The outputs may be new, so the data numbers their classes. */
  static InitialWeights partial(Function<Module, LoadReport> load) {
    return new InitialWeights(load.andThen(Optional::of), List.of());
  }

  /** Returns what to tell the user. */
  Optional<Notice> applyTo(Module module) {
    return load.apply(module).map(report -> Notice.info("initial weights: " + report));
  }
}
