package dev.lockstep.optim;

import dev.lockstep.internal.Require;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.Tensors;
import java.util.Map;

/** Adagrad: divides by the root of the sum of all squared gradients so far. */
public final class Adagrad implements Optimizer {
  private final double learningRate;
  private final double learningRateDecay;
  private final double weightDecay;
  private final double initialAccumulator;
  private final double eps;
  private final boolean maximize;

  private Adagrad(Builder settings) {
    learningRate = settings.learningRate;
    learningRateDecay = settings.learningRateDecay;
    weightDecay = settings.weightDecay;
    initialAccumulator = settings.initialAccumulator;
    eps = settings.eps;
    maximize = settings.maximize;
  }

  public static Builder builder() {
    return new Builder();
  }

  @Override
  public double learningRate() {
    return learningRate;
  }

  @Override
  public Map<String, Double> initialState() {
    return Map.of("sum", initialAccumulator);
  }

  @Override
  public void update(Tensor weights, Tensor gradient, Tensors state, long step, double rate) {
    Fused.call(
        "_fused_adagrad_",
        weights,
        gradient,
        state.get("sum"),
        Fused.count(step),
        rate,
        learningRateDecay,
        weightDecay,
        eps,
        maximize);
  }

  @Override
  public String toString() {
    return "Adagrad"
        + "(learningRate="
        + learningRate
        + ", learningRateDecay="
        + learningRateDecay
        + ", weightDecay="
        + weightDecay
        + ", initialAccumulator="
        + initialAccumulator
        + ", eps="
        + eps
        + ", maximize="
        + maximize
        + ")";
  }

  /** Starts from PyTorch's defaults. */
  public static final class Builder {
    private double learningRate = 1e-2;
    private double learningRateDecay;
    private double weightDecay;
    private double initialAccumulator;
    private double eps = 1e-10;
    private boolean maximize;

    private Builder() {}

    public Builder learningRate(double learningRate) {
      this.learningRate = Require.notNegative("lr", learningRate);
      return this;
    }

    public Builder learningRateDecay(double learningRateDecay) {
      this.learningRateDecay = Require.notNegative("lr_decay", learningRateDecay);
      return this;
    }

    public Builder weightDecay(double weightDecay) {
      this.weightDecay = Require.notNegative("weight_decay", weightDecay);
      return this;
    }

    public Builder initialAccumulator(double initialAccumulator) {
      this.initialAccumulator =
          Require.notNegative("initial_accumulator_value", initialAccumulator);
      return this;
    }

    public Builder eps(double eps) {
      this.eps = Require.positive("eps", eps);
      return this;
    }

    public Builder maximize(boolean maximize) {
      this.maximize = maximize;
      return this;
    }

    public Adagrad build() {
      return new Adagrad(this);
    }
  }
}
