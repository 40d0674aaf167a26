package dev.lockstep.model.internal.networks;

import dev.lockstep.internal.Memory;
import dev.lockstep.nn.Linear;
import dev.lockstep.nn.Module;
import dev.lockstep.nn.Parameter;
import java.util.Arrays;
import java.util.Collection;
import java.util.DoubleSummaryStatistics;
import java.util.function.Predicate;

/**
 * How many numbers a model has, found without allocating them: a parameter takes memory only when
 * it is first used. Every figure is a lower bound, so that nothing which fits is refused.
 *
 * @param dense the weights outside sparse tables
 * @param trained those of them that are not frozen
 * @param activations what a step holds for each row: all layers' outputs, and the gradient of the
 *     widest
 */
public record ModelSize(
    double dense, double trained, double tables, double trainedTables, double activations) {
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
          activations(unused.modules().values()));
    }
  }

  public double weights() {
    return dense + tables;
  }

  /**
   * How many numbers a process keeps beside each trained weight. It may have only a share of a
   * dense one's.
   */
  public record States(double dense, int tables) {}

  /** With the gradient, the activations, and the states. */
  public double bytesToTrain(States states, double rowsAtOnce) {
    return Float.BYTES
        * (weights()
            + trained * (1 + states.dense())
            + trainedTables * states.tables()
            + activations * rowsAtOnce);
  }

  private static double count(Module module, Predicate<Parameter> which) {
    return module.parameters().values().stream()
        .distinct()
        .filter(which)
        .mapToDouble(each -> Memory.elements(each.shape()))
        .sum();
  }

  private static double activations(Collection<Module> modules) {
    DoubleSummaryStatistics widths = new DoubleSummaryStatistics();
    for (Module module : modules) {
      if (module instanceof LayerList.Network list) {
        widths = Arrays.stream(list.widths).summaryStatistics();
        break;
      } else if (module instanceof Linear linear) {
        // Its input is the output of an activation, or of a join.
        Arrays.stream(linear.weight().shape()).forEach(widths::accept);
      } else if (module instanceof EnsembleNetwork.Layer layer) {
        long[] shape = layer.weight.shape();
        Arrays.stream(shape, 1, 3).mapToDouble(width -> (double) shape[0] * width).forEach(widths);
      }
    }
    return widths.getSum() + Math.max(0, widths.getMax());
  }
}
