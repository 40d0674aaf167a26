package dev.lockstep.optim;

import dev.lockstep.internal.Require;
import java.util.List;
import java.util.OptionalDouble;

/**
 * Parameters with a learning rate or a weight decay of their own. Immutable.
 *
 * <pre>{@code
 * Trainer.builder()
 *     .optimizer(AdamW.builder().learningRate(1e-3).build())
 *     .parameterGroup(ParameterGroup.of("encoder").learningRate(2e-5))
 *     .parameterGroup(ParameterGroup.of("*.bias").weightDecay(0))
 * }</pre>
 *
 * <p>A parameter may be in several groups. It takes each setting from the last that gives it.
 */
public final class ParameterGroup {
  private final List<String> patterns;
  private final List<String> exceptions;
  private final OptionalDouble learningRate;
  private final OptionalDouble weightDecay;

  private ParameterGroup(
      List<String> patterns,
      List<String> exceptions,
      OptionalDouble learningRate,
      OptionalDouble weightDecay) {
    this.exceptions = exceptions;
    this.patterns = patterns;
    this.learningRate = learningRate;
    this.weightDecay = weightDecay;
  }

  /** Each pattern names a parameter, or a module with all in it. {@code *} stands for any text. */
  public static ParameterGroup of(String... patterns) {
    Require.that(patterns.length > 0, "a parameter group needs a name or a pattern");
    return new ParameterGroup(
        List.of(patterns), List.of(), OptionalDouble.empty(), OptionalDouble.empty());
  }

  public List<String> patterns() {
    return patterns;
  }

  /** Leaves out the parameters that these patterns name. */
  public ParameterGroup except(String... others) {
    return new ParameterGroup(patterns, List.of(others), learningRate, weightDecay);
  }

  public List<String> exceptions() {
    return exceptions;
  }

  /** The rate before any schedule, which scales it as it does the optimizer's. */
  public ParameterGroup learningRate(double rate) {
    return new ParameterGroup(
        patterns, exceptions, OptionalDouble.of(Require.notNegative("lr", rate)), weightDecay);
  }

  public OptionalDouble learningRate() {
    return learningRate;
  }

  /** Only for the built-in optimizers. */
  public ParameterGroup weightDecay(double decay) {
    return new ParameterGroup(
        patterns,
        exceptions,
        learningRate,
        OptionalDouble.of(Require.notNegative("weight_decay", decay)));
  }

  public OptionalDouble weightDecay() {
    return weightDecay;
  }

  @Override
  public String toString() {
    return patterns
        + (exceptions.isEmpty() ? "" : " except " + exceptions)
        + (learningRate.isPresent() ? " at lr " + learningRate.getAsDouble() : "")
        + (weightDecay.isPresent() ? " with weight_decay " + weightDecay.getAsDouble() : "");
  }
}
