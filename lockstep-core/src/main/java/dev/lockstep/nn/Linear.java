package dev.lockstep.nn;

import dev.lockstep.tensor.Tensor;
import org.jspecify.annotations.Nullable;

/** {@code x W' + b}, over the last dimension. */
public final class Linear extends Module {
  private final Parameter weight;
  private final @Nullable Parameter bias;

  public Linear(long inputs, long outputs) {
    this(inputs, outputs, true);
  }

  public Linear(long inputs, long outputs, boolean bias) {
    this(
        Parameter.uniform(1 / Math.sqrt((double) inputs), outputs, inputs),
        bias ? Parameter.uniform(1 / Math.sqrt((double) inputs), outputs) : null);
  }

  /**
   * Takes given parameters, such as another layer's; {@code weight} is {@code [outputs, inputs]}.
   */
  public Linear(Parameter weight, @Nullable Parameter bias) {
    this.weight = parameter("weight", weight);
    this.bias = bias == null ? null : parameter("bias", bias);
  }

  public Parameter weight() {
    return weight;
  }

  @Override
  public Tensor forward(Tensor input) {
    return Kernels.call("linear", input, weight.tensor(), Kernels.valueOf(bias));
  }
}
