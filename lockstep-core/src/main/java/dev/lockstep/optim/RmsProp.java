package dev.lockstep.optim;

import dev.lockstep.internal.Require;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.Tensors;
import java.util.Map;
import java.util.TreeMap;

/** RMSprop. libtorch has no fused kernel for it, so it takes several passes. */
public final class RmsProp implements Optimizer {
  private final double learningRate;
  private final double alpha;
  private final double eps;
  private final double weightDecay;
  private final double momentum;
  private final boolean centered;
  private final boolean maximize;

  private RmsProp(Builder settings) {
    learningRate = settings.learningRate;
    alpha = settings.alpha;
    eps = settings.eps;
    weightDecay = settings.weightDecay;
    momentum = settings.momentum;
    centered = settings.centered;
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
  public void update(Tensor weights, Tensor gradient, Tensors state, long step, double rate) {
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
      weights.addInPlace(velocity, -rate);
    } else {
      Tensor.call("addcdiv_", weights, gradient, deviation, -rate);
    }
  }

  @Override
  public String toString() {
    return "RmsProp"
        + "(learningRate="
        + learningRate
        + ", alpha="
        + alpha
        + ", eps="
        + eps
        + ", weightDecay="
        + weightDecay
        + ", momentum="
        + momentum
        + ", centered="
        + centered
        + ", maximize="
        + maximize
        + ")";
  }

  /** Starts from PyTorch's defaults. */
  public static final class Builder {
    private double learningRate = 1e-2;
    private double alpha = 0.99;
    private double eps = 1e-8;
    private double weightDecay;
    private double momentum;
    private boolean centered;
    private boolean maximize;

    private Builder() {}

    public Builder learningRate(double learningRate) {
      this.learningRate = Require.notNegative("lr", learningRate);
      return this;
    }

    public Builder alpha(double alpha) {
      this.alpha = Require.fraction("alpha", alpha);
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

    public Builder momentum(double momentum) {
      this.momentum = Require.notNegative("momentum", momentum);
      return this;
    }

    public Builder centered(boolean centered) {
      this.centered = centered;
      return this;
    }

    public Builder maximize(boolean maximize) {
      this.maximize = maximize;
      return this;
    }

    public RmsProp build() {
      return new RmsProp(this);
    }
  }
}
