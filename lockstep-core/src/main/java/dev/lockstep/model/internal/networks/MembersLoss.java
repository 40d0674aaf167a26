package dev.lockstep.model.internal.networks;

import dev.lockstep.graph.internal.Undescribed;
import dev.lockstep.graph.internal.Value;
import dev.lockstep.nn.Loss;
import dev.lockstep.nn.LossFunction;
import dev.lockstep.nn.internal.DescribedLoss;
import dev.lockstep.tensor.Tensor;
import java.util.Arrays;
import org.apache.commons.lang3.ArrayUtils;
import org.jspecify.annotations.Nullable;

/** In training, the mean of the losses of an {@link EnsembleNetwork}'s members. */
final class MembersLoss extends DescribedLoss implements LossFunction {
  private final LossFunction usual;

  MembersLoss(LossFunction usual) {
    this.usual = usual;
  }

  @Override
  public Loss apply(Tensor output, Tensor values) {
    if (output.dim() < 3) {
      return usual.apply(output, values);
    }
    long[] times = new long[values.dim()];
    Arrays.setAll(times, dim -> dim == 0 ? output.size(1) : 1);
    return usual.apply(output.transpose(0, 1).reshape(-1, output.size(2)), values.repeat(times));
  }

  @Override
  protected Value describe(Value output, Value values, @Nullable Value weights) {
    if (output.dim() < 3) {
      return describe(usual, output, values, weights);
    }
    Undescribed.unlessFitting(weights == null, values);
    long[] shape = values.shape();
    Value repeated = values.expand(ArrayUtils.insert(0, shape, output.size(1)));
    shape[0] = -1;
    return describe(
        usual, output.transpose(0, 1).reshape(-1, output.size(2)), repeated.reshape(shape), null);
  }
}
