package dev.lockstep.nn;

import dev.lockstep.graph.internal.Graph;
import dev.lockstep.graph.internal.Value;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.internal.Gpus;
import dev.lockstep.tensor.internal.ops.ManualGradients;
import org.jspecify.annotations.Nullable;

/**
 * {@code x W' + b}, over the last dimension.
 *
 * <p>BLAS is slowest at just this product, where both operands are read across their rows. So one
 * of them is laid out by columns: the weight of a narrow layer, or the activations of a wide one,
 * which has enough work to pay for a copy. Shapes and values are as in PyTorch.
 */
public final class Linear extends Module {
  private static final long WIDE = 256;

  private final Parameter weight;
  private final @Nullable Parameter bias;
  private final long outputs;

  public Linear(long inputs, long outputs) {
    this(inputs, outputs, true);
  }

  public Linear(long inputs, long outputs, boolean bias) {
    this(
        Parameter.uniform(1 / Math.sqrt((double) inputs), outputs, inputs)
            .byColumns(outputs < WIDE),
        bias ? Parameter.uniform(1 / Math.sqrt((double) inputs), outputs) : null);
  }

  /**
   * Takes given parameters, such as another layer's; {@code weight} is {@code [outputs, inputs]}.
   */
  public Linear(Parameter weight, @Nullable Parameter bias) {
    this.weight = parameter("weight", weight);
    this.bias = bias == null ? null : parameter("bias", bias);
    outputs = weight.shape()[0];
  }

  public Parameter weight() {
    return weight;
  }

  @Override
  public Tensor forward(Tensor input) {
    if (outputs < WIDE
        || Gpus.ofThread() != Gpus.HOST
        || input.dim() != 2
        || outputs < 2 * input.size(0)
        || input.size(1) != weight.tensor().size(1)) {
      return Kernels.call("linear", input, weight.tensor(), Kernels.valueOf(bias));
    }
    // The result is by columns too, so a wide layer that follows copies nothing.
    Tensor columns = input.transpose(0, 1).contiguous();
    Tensor own = weight.tensor();
    ManualGradients record =
        own.requiresGrad() && own.isContiguous() && !weight.isSparse()
            ? ManualGradients.wantingProducts()
            : null;
    Tensor used = record != null ? own.requireGrad() : own;
    Tensor product =
        bias == null ? used.matmul(columns) : bias.tensor().unsqueeze(1).addmm(used, columns);
    if (record != null && product.requiresGrad()) {
      record.addProduct(own, used, columns, product);
    }
    return product.transpose(0, 1);
  }

  @Override
  protected Value describe(Value input) {
    Graph graph = input.graph();
    return input.matmul(
        graph.weight(weight).transpose(0, 1), bias == null ? null : graph.weight(bias));
  }
}
