package dev.lockstep.nn;

import dev.lockstep.graph.internal.LayerNormalization;
import dev.lockstep.graph.internal.Value;
import dev.lockstep.internal.Require;
import dev.lockstep.tensor.Tensor;

/** Normalises each row over its last dimensions. */
public final class LayerNorm extends Module {
  private final long[] shape;
  private final double eps;
  private final Parameter weight;
  private final Parameter bias;

  public LayerNorm(long... shape) {
    this(shape, 1e-5);
  }

  public LayerNorm(long[] shape, double eps) {
    this.shape = shape.clone();
    this.eps = Require.positive("eps", eps);
    weight = parameter("weight", Parameter.constant(1, shape));
    bias = parameter("bias", Parameter.constant(0, shape));
  }

  @Override
  public Tensor forward(Tensor input) {
    return Kernels.call("layer_norm", input, shape, weight.tensor(), bias.tensor(), eps);
  }

  @Override
  protected Value describe(Value input) {
    return LayerNormalization.of(
        input, input.graph().weight(weight), input.graph().weight(bias), eps);
  }
}
