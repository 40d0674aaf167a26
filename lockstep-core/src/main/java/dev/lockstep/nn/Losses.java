package dev.lockstep.nn;

import dev.lockstep.BadInputException;
import dev.lockstep.internal.Require;
import dev.lockstep.nn.internal.Labels;
import dev.lockstep.nn.internal.RowWeights;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.internal.ops.Autocast;
import java.util.function.IntFunction;

/** The standard losses. Each equals PyTorch's, with its default mean, over the global batch. */
public final class Losses {
  /** One of libtorch's losses, of labels in the shape of the output. */
  private interface Kernel {
    Tensor call(Tensor output, Tensor labels, int reduction);
  }

  private record Elementwise(Kernel kernel) implements LossFunction {
    @Override
    public Loss apply(Tensor output, Tensor labels) {
      return apply(output, labels, RowWeights.EQUAL);
    }

    @Override
    public Loss apply(Tensor output, Tensor labels, Tensor weights) {
      return apply(output, labels, RowWeights.of(weights, output));
    }

    private Loss apply(Tensor output, Tensor labels, RowWeights weights) {
      Tensor wide = Autocast.widened(output);
      Tensor targets = Labels.shapedLike(wide, labels).to(wide.dtype());
      Tensor sum = sum(weights, reduction -> kernel.call(wide, targets, reduction));
      return Loss.of(sum, weights.total(wide.numel()));
    }
  }

  /** libtorch's codes for {@code reduction="none"} and {@code "sum"}. */
  private static final int NONE = 0;

  private static final int SUM = 2;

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
    return new Elementwise(
        (logits, labels, reduction) -> binary(logits, labels, positiveWeight, reduction));
  }

  public static LossFunction mse() {
    return new Elementwise(
        (output, labels, reduction) -> Kernels.call("mse_loss", output, labels, reduction));
  }

  public static LossFunction l1() {
    return new Elementwise(
        (output, labels, reduction) -> Kernels.call("l1_loss", output, labels, reduction));
  }

  /** Squared for errors up to {@code delta}, and linear beyond. */
  public static LossFunction huber(double delta) {
    Require.positive("delta", delta);
    return new Elementwise(
        (output, labels, reduction) ->
            Kernels.call("huber_loss", output, labels, reduction, delta));
  }

  private static Tensor binary(Tensor logits, Tensor labels, double positiveWeight, int reduction) {
    for (float label : labels.toFloatArray()) {
      if (label < 0 || label > 1) {
        throw new BadInputException(
            "the label " + label + " is out of range: binary cross-entropy takes 0 to 1");
      }
    }
    Tensor weight = positiveWeight == 1 ? null : Tensor.scalar(positiveWeight);
    return Kernels.call(
        "binary_cross_entropy_with_logits", logits, labels, null, weight, reduction);
  }

  /** The weighted sum of a loss of libtorch's, which is called with the code of a reduction. */
  static Tensor sum(RowWeights weights, IntFunction<Tensor> loss) {
    return weights.areEqual() ? loss.apply(SUM) : weights.sum(loss.apply(NONE));
  }
}
