package dev.lockstep.optim;

import dev.lockstep.internal.Require;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.Tensors;
import java.util.List;
import java.util.Map;

/** Adam. Its weight decay is added to the gradient; {@link AdamW} applies it to the weights. */
public final class Adam implements Optimizer {
  private final String kernel;
  private final double learningRate;
  private final double beta1;
  private final double beta2;
  private final double eps;
  private final double weightDecay;
  private final boolean amsgrad;
  private final boolean maximize;

  private Adam(Builder settings) {
    kernel = settings.kernel;
    learningRate = settings.learningRate;
    beta1 = settings.beta1;
    beta2 = settings.beta2;
    eps = settings.eps;
    weightDecay = settings.weightDecay;
    amsgrad = settings.amsgrad;
    maximize = settings.maximize;
  }

  public static Builder builder() {
    return new Builder("_fused_adam_");
  }

  @Override
  public double learningRate() {
    return learningRate;
  }

  @Override
  public Map<String, Double> initialState() {
    return amsgrad
        ? Map.of("exp_avg", 0.0, "exp_avg_sq", 0.0, "max_exp_avg_sq", 0.0)
        : Map.of("exp_avg", 0.0, "exp_avg_sq", 0.0);
  }

  @Override
  public void update(Tensor weights, Tensor gradient, Tensors state, long step, double rate) {
    List<Tensor> largest = amsgrad ? List.of(state.get("max_exp_avg_sq")) : List.of();
    Fused.call(
        kernel,
        weights,
        gradient,
        state.get("exp_avg"),
        state.get("exp_avg_sq"),
        largest,
        Fused.count(step),
        rate,
        beta1,
        beta2,
        weightDecay,
        eps,
        amsgrad,
        maximize);
  }

  @Override
  public String toString() {
    return (kernel.contains("adamw") ? "AdamW" : "Adam")
        + "(learningRate="
        + learningRate
        + ", beta1="
        + beta1
        + ", beta2="
        + beta2
        + ", eps="
        + eps
        + ", weightDecay="
        + weightDecay
        + ", amsgrad="
        + amsgrad
        + ", maximize="
        + maximize
        + ")";
  }

  /** Starts from PyTorch's defaults. */
  public static final class Builder {
    private final String kernel;
    private double learningRate = 1e-3;
    private double beta1 = 0.9;
    private double beta2 = 0.999;
    private double eps = 1e-8;
    private double weightDecay;
    private boolean amsgrad;
    private boolean maximize;

    Builder(String kernel) {
      this.kernel = kernel;
    }

    public Builder learningRate(double learningRate) {
      this.learningRate = Require.notNegative("lr", learningRate);
      return this;
    }

    public Builder betas(double beta1, double beta2) {
      this.beta1 = Require.belowOne("betas", beta1);
      this.beta2 = Require.belowOne("betas", beta2);
      return this;
    }

    public Builder eps(double eps) {
      this.eps = Require.positive("eps", eps);
      return this;
    }

    public Builder weightDecay(double weightDecay) {
      this.weightDecay = Require.notNegative("weight_decay", weightDecay);
      return this;
    }

    public Builder amsgrad(boolean amsgrad) {
      this.amsgrad = amsgrad;
      return this;
    }

    public Builder maximize(boolean maximize) {
      this.maximize = maximize;
      return this;
    }

    public Adam build() {
      return new Adam(this);
    }
  }
}
