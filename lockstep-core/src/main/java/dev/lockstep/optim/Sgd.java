package dev.lockstep.optim;

import dev.lockstep.internal.Require;
import dev.lockstep.optim.internal.BuiltInOptimizer;
import dev.lockstep.optim.internal.WeightUpdate;
import dev.lockstep.tensor.Tensor;
import java.util.List;
import java.util.Map;

/** Stochastic gradient descent, with optional momentum. */
public final class Sgd extends BuiltInOptimizer implements Optimizer {
  private record Settings(double momentum, double dampening, boolean nesterov) implements Rule {
    @Override
    public Map<String, Double> initialState() {
      return momentum == 0 ? Map.of() : Map.of("momentum_buffer", 0.0);
    }

    @Override
    public void apply(WeightUpdate update, double weightDecay, boolean maximize) {
      List<Tensor> velocity = List.copyOf(update.state().asMap().values());
      boolean first = (dampening == 0 ? update.step() : update.applied()) == 1;
      update.fused(
          "_fused_sgd_",
          velocity,
          weightDecay,
          momentum,
          update.rate(),
          dampening,
          nesterov,
          maximize,
          first);
    }
  }

  private Sgd(Builder given) {
    super("Sgd", given.common(), new Settings(given.momentum, given.dampening, given.nesterov));
    Require.that(
        !given.nesterov || (given.momentum > 0 && given.dampening == 0),
        "nesterov needs a momentum above 0 and no dampening");
  }

  public static Builder builder() {
    return new Builder();
  }

  /** Starts from PyTorch's defaults. */
  public static final class Builder extends OptimizerOptions<Builder> {
    private double momentum;
    private double dampening;
    private boolean nesterov;

    private Builder() {
      super(1e-3);
    }

    public Builder momentum(double momentum) {
      this.momentum = Require.notNegative("momentum", momentum);
      return this;
    }

    public Builder dampening(double dampening) {
      this.dampening = Require.fraction("dampening", dampening);
      return this;
    }

    public Builder nesterov(boolean nesterov) {
      this.nesterov = nesterov;
      return this;
    }

    @Override
    public Sgd build() {
      return new Sgd(this);
    }
  }
}
