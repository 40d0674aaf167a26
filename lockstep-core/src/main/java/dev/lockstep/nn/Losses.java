package dev.lockstep.nn;

import dev.lockstep.internal.Require;
import dev.lockstep.nn.internal.RowWeights;
import dev.lockstep.tensor.Tensor;
import java.util.function.IntFunction;

/** The standard losses. Each equals PyTorch's, with its default mean, over the global batch. */
public final class Losses {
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
    return new ElementLoss(ElementLoss.Kind.BINARY, positiveWeight);
  }

  public static LossFunction mse() {
    return new ElementLoss(ElementLoss.Kind.SQUARED, 0);
  }

  public static LossFunction l1() {
    return new ElementLoss(ElementLoss.Kind.ABSOLUTE, 0);
  }

  /** Squared for errors up to {@code delta}, and linear beyond. */
  public static LossFunction huber(double delta) {
    return new ElementLoss(ElementLoss.Kind.HUBER, Require.positive("delta", delta));
  }

  /** The weighted sum of a loss of libtorch's, which is called with the code of a reduction. */
  static Tensor sum(RowWeights weights, IntFunction<Tensor> loss) {
    return weights.areEqual() ? loss.apply(SUM) : weights.sum(loss.apply(NONE));
  }
}
