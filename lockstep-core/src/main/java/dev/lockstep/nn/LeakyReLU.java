package dev.lockstep.nn;

import dev.lockstep.graph.internal.Activation;
import dev.lockstep.graph.internal.Value;
import dev.lockstep.tensor.Tensor;

/** {@code x} above 0, and {@code slope * x} below; the default slope is 0.01. */
public final class LeakyReLU extends Module {
  private final double slope;

  public LeakyReLU() {
    this(0.01);
  }

  public LeakyReLU(double slope) {
    this.slope = slope;
  }

  @Override
  public Tensor forward(Tensor input) {
    return Kernels.call("leaky_relu", input, slope);
  }

  @Override
  protected Value describe(Value input) {
    return Activation.LEAKY_RELU.of(input, slope);
  }
}
