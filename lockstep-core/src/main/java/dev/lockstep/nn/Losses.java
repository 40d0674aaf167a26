package dev.lockstep.nn;

import dev.lockstep.BadInputException;
import dev.lockstep.internal.Require;
import dev.lockstep.nn.internal.Labels;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.internal.ops.Autocast;
import java.util.function.BinaryOperator;

/** The standard losses. Each equals PyTorch's, with its default mean, over the global batch. */
public final class Losses {
  /** libtorch's code for {@code reduction="sum"}. */
  static final int SUM = 2;

  private Losses() {}

  public static CrossEntropy crossEntropy() {
    return new CrossEntropy(null, -100, 0);
  }

  /** Takes logits, as PyTorch's {@code BCEWithLogitsLoss} does, and labels from 0 to 1. */
  public static LossFunction binaryCrossEntropy() {
    return binaryCrossEntropy(1);
  }

  /** Counts a positive label {@code positiveWeight} times. */
  public static LossFunction binaryCrossEntropy(double positiveWeight) {
    Require.positive("the positive weight", positiveWeight);
    return elementwise((logits, labels) -> binarySum(logits, labels, positiveWeight));
  }

  public static LossFunction mse() {
    return elementwise((output, labels) -> Kernels.call("mse_loss", output, labels, SUM));
  }

  public static LossFunction l1() {
    return elementwise((output, labels) -> Kernels.call("l1_loss", output, labels, SUM));
  }

  /** Squared for errors up to {@code delta}, and linear beyond. */
  public static LossFunction huber(double delta) {
    Require.positive("delta", delta);
    return elementwise((output, labels) -> Kernels.call("huber_loss", output, labels, SUM, delta));
  }

  private static Tensor binarySum(Tensor logits, Tensor labels, double positiveWeight) {
    for (float label : labels.toFloatArray()) {
      if (label < 0 || label > 1) {
        throw new BadInputException(
            "the label " + label + " is out of range: binary cross-entropy takes 0 to 1");
      }
    }
    Tensor weight = positiveWeight == 1 ? null : Tensor.scalar(positiveWeight);
    return Kernels.call("binary_cross_entropy_with_logits", logits, labels, null, weight, SUM);
  }

  private static LossFunction elementwise(BinaryOperator<Tensor> sum) {
    return (output, labels) -> {
      Tensor wide = Autocast.widened(output);
      return Loss.of(
          sum.apply(wide, Labels.shapedLike(wide, labels).to(wide.dtype())), (double) wide.numel());
    };
  }
}
