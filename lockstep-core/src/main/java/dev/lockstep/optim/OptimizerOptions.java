package dev.lockstep.optim;

import dev.lockstep.internal.Require;
import dev.lockstep.optim.internal.BuiltInOptimizer;

/**
 * The settings that every built-in optimizer has. They start from PyTorch's defaults.
 *
 * @param <B> the builder's own type
 */
public abstract sealed class OptimizerOptions<B extends OptimizerOptions<B>>
    permits Adagrad.Builder, Adam.Builder, RmsProp.Builder, Sgd.Builder {
  private double learningRate;
  private double weightDecay;
  private boolean maximize;

  OptimizerOptions(double learningRate) {
    this.learningRate = learningRate;
  }

  public final B learningRate(double learningRate) {
    this.learningRate = Require.notNegative("lr", learningRate);
    return self();
  }

  public final B weightDecay(double weightDecay) {
    this.weightDecay = Require.notNegative("weight_decay", weightDecay);
    return self();
  }

  public final B maximize(boolean maximize) {
    this.maximize = maximize;
    return self();
  }

  public abstract Optimizer build();

  final BuiltInOptimizer.Common common() {
    return new BuiltInOptimizer.Common(learningRate, weightDecay, maximize);
  }

  @SuppressWarnings("unchecked") // Each permitted subclass names itself.
  private B self() {
    return (B) this;
  }
}
