package dev.lockstep.optim.internal;

import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.Tensors;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What Lockstep's optimizers share. They can also take another weight decay, and skip on a GPU. */
public abstract class BuiltInOptimizer {
  /** The settings that all have. */
  public record Common(double learningRate, double weightDecay, boolean maximize) {}

  /** What is particular to one: a record of its other settings. */
  public interface Rule {
    Map<String, Double> initialState();

    void apply(WeightUpdate update, double weightDecay, boolean maximize);
  }

  private final String name;
  private final Common common;
  private final Rule rule;

  protected BuiltInOptimizer(String name, Common common, Rule rule) {
    this.name = name;
    this.common = common;
    this.rule = rule;
  }

  /** With a null {@code weightDecay}, the optimizer's own counts. */
  public static void apply(
      BuiltInOptimizer optimizer, WeightUpdate update, @Nullable Double weightDecay) {
    Common common = optimizer.common;
    optimizer.rule.apply(
        update, weightDecay == null ? common.weightDecay() : weightDecay, common.maximize());
  }

  public final double learningRate() {
    return common.learningRate();
  }

  public final Map<String, Double> initialState() {
    return rule.initialState();
  }

  public final void update(Tensor weights, Tensor gradient, Tensors state, long step, double rate) {
    apply(this, new WeightUpdate(weights, gradient, state, step, rate, null), null);
  }

  @Override
  public final String toString() {
    return Stream.of(common, rule)
        .map(settings -> settings.toString().replaceAll("^\\w+\\[|]$", ""))
        .collect(Collectors.joining(", ", name + "(", ")"));
  }
}
