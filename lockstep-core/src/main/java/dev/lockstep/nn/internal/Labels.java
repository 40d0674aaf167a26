package dev.lockstep.nn.internal;

import dev.lockstep.BadInputException;
import dev.lockstep.tensor.Tensor;
import java.util.Arrays;

/** Matches labels with outputs, for losses and metrics alike. */
public final class Labels {
  /**
   * Stands for a class that the model has no output for. Metrics count it as a miss. No loss takes
   * it.
   */
  public static final int UNSEEN = Integer.MIN_VALUE;

  private Labels() {}

  /**
   * The labels in the shape of the output. Only a last dimension of 1 may differ: broadcasting
   * {@code [n]} against {@code [n, 1]} would compare every row with every label.
   */
  public static Tensor shapedLike(Tensor output, Tensor labels) {
    long[] wanted = output.shape();
    long[] given = labels.shape();
    if (Arrays.equals(wanted, given)) {
      return labels;
    }
    if (!fit(wanted, given)) {
      throw misfit(output, labels);
    }
    return labels.reshape(wanted);
  }

  /** The class numbers that belong to logits of shape {@code [rows, classes, ...]}. */
  public static long[] classes(Tensor logits, Tensor labels) {
    if (logits.dim() < 2 || labels.numel() * logits.size(1) != logits.numel()) {
      throw misfit(logits, labels);
    }
    if (labels.dtype().isFloatingPoint()) {
      return Arrays.stream(labels.toDoubleArray()).mapToLong(Labels::whole).toArray();
    }
    return labels.toLongArray();
  }

  /** Whether {@link #shapedLike} takes labels of this shape. */
  public static boolean fit(long[] output, long[] labels) {
    return Arrays.equals(withoutLastOne(output), withoutLastOne(labels));
  }

  public static long whole(double label) {
    if (label != Math.rint(label)) {
      throw new BadInputException("the label " + label + " is not a class number");
    }
    return (long) label;
  }

  public static int inRange(long label, long classes) {
    if (label < 0 || label >= classes) {
      String range = "the model has " + classes + " classes, 0 to " + (classes - 1);
      throw new BadInputException("the label " + label + " is out of range: " + range);
    }
    return (int) label;
  }

  private static long[] withoutLastOne(long[] shape) {
    return shape.length > 1 && shape[shape.length - 1] == 1
        ? Arrays.copyOf(shape, shape.length - 1)
        : shape;
  }

  private static BadInputException misfit(Tensor output, Tensor labels) {
    String wanted = "an output of shape " + Arrays.toString(output.shape());
    return new BadInputException(
        wanted + " does not fit labels of shape " + Arrays.toString(labels.shape()));
  }
}
