package dev.lockstep.optim;

import dev.lockstep.internal.Require;
import dev.lockstep.optim.internal.BuiltInOptimizer;
import dev.lockstep.optim.internal.WeightUpdate;
import java.util.Map;

/** Adagrad: divides by the root of the sum of all squared gradients so far. */
public final class Adagrad extends BuiltInOptimizer implements Optimizer {
  private record Settings(double learningRateDecay, double initialAccumulator, double eps)
      implements Rule {
    @Override
    public Map<String, Double> initialState() {
      return Map.of("sum", initialAccumulator);
    }

    @Override
    public void apply(WeightUpdate update, double weightDecay, boolean maximize) {
      update.fused(
          "_fused_adagrad_",
          update.state().get("sum"),
          update.count(),
          update.rate(),
          learningRateDecay,
          weightDecay,
          eps,
          maximize);
    }
  }

  private Adagrad(Builder given) {
    super(
        "Adagrad",
        given.common(),
        new Settings(given.learningRateDecay, given.initialAccumulator, given.eps));
  }

  public static Builder builder() {
    return new Builder();
  }

  /** Starts from PyTorch's defaults. */
  public static final class Builder extends OptimizerOptions<Builder> {
    private double learningRateDecay;
    private double initialAccumulator;
    private double eps = 1e-10;

    private Builder() {
      super(1e-2);
    }

    public Builder learningRateDecay(double learningRateDecay) {
      this.learningRateDecay = Require.notNegative("lr_decay", learningRateDecay);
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

    @Override
    public Adagrad build() {
      return new Adagrad(this);
    }
  }
}
