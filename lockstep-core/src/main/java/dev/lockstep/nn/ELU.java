package dev.lockstep.nn;

import dev.lockstep.graph.internal.Activation;
import dev.lockstep.graph.internal.Value;
import dev.lockstep.tensor.Tensor;

/** {@code x} above 0, and {@code alpha * (exp(x) - 1)} below; the default alpha is 1. */
public final class ELU extends Module {
  private final double alpha;

  public ELU() {
    this(1);
  }

  public ELU(double alpha) {
    this.alpha = alpha;
  }

  @Override
  public Tensor forward(Tensor input) {
    return Kernels.call("elu", input, alpha);
  }

  @Override
  protected Value describe(Value input) {
    return Activation.ELU.of(input, alpha);
  }
}
