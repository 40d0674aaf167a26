package dev.lockstep.nn;

import dev.lockstep.graph.internal.Activation;
import dev.lockstep.graph.internal.Op;
import dev.lockstep.graph.internal.Value;
import dev.lockstep.internal.Require;
import dev.lockstep.tensor.DType;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.internal.Gpus;
import dev.lockstep.tensor.internal.ops.DropoutMask;
import java.util.List;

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
    if (isQuick() && !Gpus.holds(input)) {
      Tensor mask = Kernels.call("empty_like", input, DType.FLOAT32);
      return input.mul(DropoutMask.fill(mask, probability).to(input.dtype()));
    }
    return input.mul(draw(Kernels.call("empty_like", input)));
  }

  @Override
  protected Value describe(Value input) {
    if (!isActive()) {
      return input;
    }
    Op drawn =
        (node, on) -> {
          Tensor mask = on.tensor(node.output());
          on.run(isQuick() ? () -> DropoutMask.fill(mask, probability) : () -> draw(mask));
        };
    Value mask = input.graph().add(drawn, List.of(), input.geometry().packed(DType.FLOAT32));
    return Activation.dropped(input, mask, isQuick() ? DropoutMask.scale(probability) : scale());
  }

  private boolean isQuick() {
    return DropoutMask.resolves(probability);
  }

  /** libtorch's own dropout takes no generator. */
  private Tensor draw(Tensor mask) {
    return Kernels.call("bernoulli_.float", mask, 1 - probability).mulInPlace(scale());
  }

  private double scale() {
    return probability == 1 ? 1 : 1 / (1 - probability);
  }

  boolean isActive() {
    return isTraining() && probability > 0;
  }
}
