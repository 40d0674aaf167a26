package dev.lockstep.optim;

import dev.lockstep.internal.Require;
import dev.lockstep.optim.internal.BuiltInOptimizer;
import dev.lockstep.optim.internal.WeightUpdate;
import dev.lockstep.tensor.Tensors;
import java.util.List;
import java.util.Map;

/** Adam. Its weight decay is added to the gradient; {@link AdamW} applies it to the weights. */
public final class Adam extends BuiltInOptimizer implements Optimizer {
  private record Settings(
      double beta1, double beta2, double eps, boolean amsgrad, boolean decoupled) implements Rule {
    @Override
    public Map<String, Double> initialState() {
      return amsgrad
          ? Map.of("exp_avg", 0.0, "exp_avg_sq", 0.0, "max_exp_avg_sq", 0.0)
          : Map.of("exp_avg", 0.0, "exp_avg_sq", 0.0);
    }

    @Override
    public void apply(WeightUpdate update, double weightDecay, boolean maximize) {
      Tensors state = update.state();
      update.fused(
          decoupled ? "_fused_adamw_" : "_fused_adam_",
          state.get("exp_avg"),
          state.get("exp_avg_sq"),
          amsgrad ? List.of(state.get("max_exp_avg_sq")) : List.of(),
          update.count(),
          update.rate(),
          beta1,
          beta2,
          weightDecay,
          eps,
          amsgrad,
          maximize);
    }
  }

  private Adam(Builder given) {
    super(
        given.decoupled ? "AdamW" : "Adam",
        given.common(),
        new Settings(given.beta1, given.beta2, given.eps, given.amsgrad, given.decoupled));
  }

  public static Builder builder() {
    return new Builder(false);
  }

  /** Starts from PyTorch's defaults. */
  public static final class Builder extends OptimizerOptions<Builder> {
    private final boolean decoupled;
    private double beta1 = 0.9;
    private double beta2 = 0.999;
    private double eps = 1e-8;
    private boolean amsgrad;

    Builder(boolean decoupled) {
      super(1e-3);
      this.decoupled = decoupled;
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

    public Builder amsgrad(boolean amsgrad) {
      this.amsgrad = amsgrad;
      return this;
    }

    @Override
    public Adam build() {
      return new Adam(this);
    }
  }
}
