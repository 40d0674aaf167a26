package dev.lockstep.optim;

import dev.lockstep.internal.Require;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.Tensors;
import java.util.List;
import java.util.Map;

/** Stochastic gradient descent, with optional momentum. */
public final class Sgd implements Optimizer {
  private final double learningRate;
  private final double momentum;
  private final double dampening;
  private final double weightDecay;
  private final boolean nesterov;
  private final boolean maximize;

  private Sgd(Builder settings) {
    Require.that(
        !settings.nesterov || (settings.momentum > 0 && settings.dampening == 0),
        "nesterov needs a momentum above 0 and no dampening");
    learningRate = settings.learningRate;
    momentum = settings.momentum;
    dampening = settings.dampening;
    weightDecay = settings.weightDecay;
    nesterov = settings.nesterov;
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
    return momentum == 0 ? Map.of() : Map.of("momentum_buffer", 0.0);
  }

  @Override
  public void update(Tensor weights, Tensor gradient, Tensors state, long step, double rate) {
    Fused.call(
        "_fused_sgd_",
        weights,
        gradient,
        List.copyOf(state.asMap().values()),
        weightDecay,
        momentum,
        rate,
        dampening,
        nesterov,
        maximize,
        (dampening == 0 ? step : Fused.applied(step)) == 1);
  }

  @Override
  public String toString() {
    return "Sgd"
        + "(learningRate="
        + learningRate
        + ", momentum="
        + momentum
        + ", dampening="
        + dampening
        + ", weightDecay="
        + weightDecay
        + ", nesterov="
        + nesterov
        + ", maximize="
        + maximize
        + ")";
  }

  /** Starts from PyTorch's defaults. */
  public static final class Builder {
    private double learningRate = 1e-3;
    private double momentum;
    private double dampening;
    private double weightDecay;
    private boolean nesterov;
    private boolean maximize;

    private Builder() {}

    public Builder learningRate(double learningRate) {
      this.learningRate = Require.notNegative("lr", learningRate);
      return this;
    }

    public Builder momentum(double momentum) {
      this.momentum = Require.notNegative("momentum", momentum);
      return this;
    }

    public Builder dampening(double dampening) {
      this.dampening = Require.fraction("dampening", dampening);
      return this;
    }

    public Builder weightDecay(double weightDecay) {
      this.weightDecay = Require.notNegative("weight_decay", weightDecay);
      return this;
    }

    public Builder nesterov(boolean nesterov) {
      this.nesterov = nesterov;
      return this;
    }

    public Builder maximize(boolean maximize) {
      this.maximize = maximize;
      return this;
    }

    public Sgd build() {
      return new Sgd(this);
    }
  }
}
