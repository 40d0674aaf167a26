package dev.lockstep.model.internal;

import dev.lockstep.internal.Memory;
import dev.lockstep.nn.Linear;
import dev.lockstep.nn.Module;
import dev.lockstep.nn.Parameter;
import dev.lockstep.optim.Optimizer;
import java.util.Arrays;
import java.util.function.Predicate;

/**
 * How many numbers a model has, found without allocating them: a parameter takes memory only when
 * it is first used. Every figure is a lower bound, so that nothing which fits is refused.
 *
 * @param dense the weights outside sparse tables
 * @param trained those of them that are not frozen
 * @param widest the most values that a layer makes of one row
 */
public record ModelSize(
    double dense, double trained, double tables, double trainedTables, double widest) {
  /** Of a module that a script or a user's code builds, which may allocate as it does. */
  static final ModelSize UNKNOWN = new ModelSize(0, 0, 0, 0, 0);

  /** Closes the module. */
  public static ModelSize of(Module unused) {
    try (unused) {
      return new ModelSize(
          count(unused, each -> !each.isSparse()),
          count(unused, each -> !each.isSparse() && !each.isFrozen()),
          count(unused, Parameter::isSparse),
          count(unused, each -> each.isSparse() && !each.isFrozen()),
          unused.modules().values().stream().mapToDouble(ModelSize::widthOf).max().orElse(0));
    }
  }

  public double weights() {
    return dense + tables;
  }

  /** With the gradient, the optimizer's state, and the widest layer's output and its gradient. */
  public double bytesToTrain(Optimizer optimizer, double rowsAtOnce) {
    int states = optimizer.initialState().size();
    return Float.BYTES
        * (weights() + trained * (1 + states) + trainedTables * states + 2 * widest * rowsAtOnce);
  }

  private static double count(Module module, Predicate<Parameter> which) {
    return module.parameters().values().stream()
        .distinct()
        .filter(which)
        .mapToDouble(each -> Memory.elements(each.shape()))
        .sum();
  }

  private static double widthOf(Module module) {
    if (module instanceof LayerList.Network layers) {
      return layers.widest;
    }
    return module instanceof Linear linear
        ? Arrays.stream(linear.weight().shape()).max().orElseThrow()
        : 0;
  }
}
