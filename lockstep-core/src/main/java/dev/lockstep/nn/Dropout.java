package dev.lockstep.nn;

import dev.lockstep.internal.Require;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.internal.Gpus;
import dev.lockstep.tensor.internal.ops.DropoutMask;

/**
 * In training, zeroes elements at random and scales the rest up. Each worker draws its own mask.
 */
public final class Dropout extends Module {
  private final double probability;

  public Dropout(double probability) {
    this.probability = Require.fraction("the dropout probability", probability);
  }

  @Override
  public Tensor forward(Tensor input) {
    if (!isActive()) {
      return input;
    }
    if (!Gpus.holds(input) && DropoutMask.resolves(probability)) {
      return input.mul(DropoutMask.like(input, probability).to(input.dtype()));
    }
    // libtorch's own dropout takes no generator.
    double kept = 1 - probability;
    Tensor mask = Kernels.call("bernoulli_.float", Kernels.call("empty_like", input), kept);
    return input.mul(kept == 0 ? mask : mask.mulInPlace(1 / kept));
  }

  boolean isActive() {
    return isTraining() && probability > 0;
  }
}
