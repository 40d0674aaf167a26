package dev.lockstep.nn.internal;

import dev.lockstep.BadInputException;
import dev.lockstep.internal.Require;
import dev.lockstep.tensor.DType;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.internal.ops.DeviceTensors;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** How much each row of a batch counts, for losses and metrics alike. */
public final class RowWeights {
  /** The rows of a batch that have one weight. */
  public record Part(double weight, Tensor output, Tensor labels) {}

  /** Null where every row counts once. */
  private final double @Nullable [] weights;

  /** Every row counts once. */
  public static final RowWeights EQUAL = new RowWeights(null);

  private RowWeights(double @Nullable [] weights) {
    this.weights = weights;
  }

  /** Checks that there is one for each row of {@code output}, and that none is negative. */
  public static RowWeights of(Tensor weights, Tensor output) {
    if (output.dim() == 0 || weights.numel() != output.size(0)) {
      throw new BadInputException(
          weights.numel()
              + " weights do not fit an output of shape "
              + Arrays.toString(output.shape()));
    }
    double[] values = weights.toDoubleArray();
    Arrays.stream(values).forEach(weight -> Require.notNegative("a row's weight", weight));
    return new RowWeights(values);
  }

  /** The last column of labels that carry their weights. */
  public static Tensor lastColumn(Tensor labels) {
    Require.that(
        labels.dim() == 2 && labels.size(1) >= 2,
        "weighted labels have the shape [rows, 2] or wider, with the weight last, not "
            + Arrays.toString(labels.shape()));
    return labels.select(1, labels.size(1) - 1);
  }

  /** The columns before the {@link #lastColumn}; a single one has the shape {@code [rows]}. */
  public static Tensor otherColumns(Tensor labels) {
    return labels.narrow(1, 0, labels.size(1) - 1).squeeze(1).contiguous();
  }

  public boolean areEqual() {
    return weights == null;
  }

  /** The weight of one of so many elements, which lie row by row. */
  public double ofElement(int index, int elements) {
    return weights == null ? 1 : weights[index / (elements / weights.length)];
  }

  /** The weight of so many elements together, of which each row has equally many. */
  public double total(long elements) {
    return weights == null || elements == 0
        ? (double) elements
        : Arrays.stream(weights).sum() * elements / weights.length;
  }

  /**
   * The sum of all elements, each times its row's weight. That takes doubles, so that weights of
   * any scale neither overflow nor vanish before the sum is divided by their {@link #total}.
   */
  public Tensor sum(Tensor values) {
    if (weights == null || weights.length == 0) {
      return values.sum();
    }
    Tensor column = DeviceTensors.beside(Tensor.of(weights, weights.length, 1), values);
    Tensor rows = values.to(DType.FLOAT64).reshape(weights.length, -1);
    // A value that has overflowed must not turn a weight of 0 into NaN.
    return rows.maskedFill(column.eq(0), 0).mul(column).sum();
  }

  /**
   * Divides a batch by weight, so that what adds up over rows can be weighted without knowing how.
   * Rows of no weight are left out.
   */
  public List<Part> parts(Tensor output, Tensor labels) {
    if (weights == null) {
      return List.of(new Part(1, output, labels));
    }
    Map<Double, List<Long>> rows = new TreeMap<>();
    for (int row = 0; row < weights.length; row++) {
      if (weights[row] > 0) {
        rows.computeIfAbsent(weights[row], weight -> new ArrayList<>()).add((long) row);
      }
    }
    List<Part> parts = new ArrayList<>();
    rows.forEach(
        (weight, own) -> {
          Tensor index = Tensor.of(own.stream().mapToLong(Long::longValue).toArray());
          Tensor outputs = output.indexSelect(0, DeviceTensors.beside(index, output));
          parts.add(new Part(weight, outputs, labels.indexSelect(0, index)));
        });
    return parts;
  }
}
