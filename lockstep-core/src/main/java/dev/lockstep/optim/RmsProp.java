package dev.lockstep.optim;

import dev.lockstep.internal.Require;
import dev.lockstep.optim.internal.BuiltInOptimizer;
import dev.lockstep.optim.internal.WeightUpdate;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.Tensors;
import java.util.Map;
import java.util.TreeMap;

/** RMSprop. libtorch has no fused kernel for it, so it takes several passes. */
public final class RmsProp extends BuiltInOptimizer implements Optimizer {
  private record Settings(double alpha, double eps, double momentum, boolean centered)
      implements Rule {
    @Override
    public Map<String, Double> initialState() {
      Map<String, Double> state = new TreeMap<>(Map.of("square_avg", 0.0));
      if (centered) {
        state.put("grad_avg", 0.0);
      }
      if (momentum > 0) {
        state.put("momentum_buffer", 0.0);
      }
      return state;
    }

    @Override
    public void apply(WeightUpdate update, double weightDecay, boolean maximize) {
      Runnable undoIfSkipped = update.guard();
      Tensor weights = update.weights();
      Tensor gradient = update.gradient();
      Tensors state = update.state();
      if (maximize) {
        gradient.mulInPlace(-1);
      }
      if (weightDecay != 0) {
        gradient.addInPlace(weights, weightDecay);
      }
      Tensor variance = state.get("square_avg").mulInPlace(alpha);
      Tensor.call("addcmul_", variance, gradient, gradient, 1 - alpha);
      if (centered) {
        Tensor mean = state.get("grad_avg");
        Tensor.call("lerp_.Scalar", mean, gradient, 1 - alpha);
        variance = variance.sub(mean.square());
      }
      Tensor deviation = variance.sqrt();
      Tensor.call("add_.Scalar", deviation, eps);
      if (momentum > 0) {
        Tensor velocity = state.get("momentum_buffer").mulInPlace(momentum);
        Tensor.call("addcdiv_", velocity, gradient, deviation);
        weights.addInPlace(velocity, -update.rate());
      } else {
        Tensor.call("addcdiv_", weights, gradient, deviation, -update.rate());
      }
      undoIfSkipped.run();
    }
  }

  private RmsProp(Builder given) {
    super(
        "RmsProp",
        given.common(),
        new Settings(given.alpha, given.eps, given.momentum, given.centered));
  }

  public static Builder builder() {
    return new Builder();
  }

  /** Starts from PyTorch's defaults. */
  public static final class Builder extends OptimizerOptions<Builder> {
    private double alpha = 0.99;
    private double eps = 1e-8;
    private double momentum;
    private boolean centered;

    private Builder() {
      super(1e-2);
    }

    public Builder alpha(double alpha) {
      this.alpha = Require.fraction("alpha", alpha);
      return this;
    }

    public Builder eps(double eps) {
      this.eps = Require.positive("eps", eps);
      return this;
    }

    public Builder momentum(double momentum) {
      this.momentum = Require.notNegative("momentum", momentum);
      return this;
    }

    public Builder centered(boolean centered) {
      this.centered = centered;
      return this;
    }

    @Override
    public RmsProp build() {
      return new RmsProp(this);
    }
  }
}
