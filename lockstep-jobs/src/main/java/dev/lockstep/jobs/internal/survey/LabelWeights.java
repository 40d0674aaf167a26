package dev.lockstep.jobs.internal.survey;

import dev.lockstep.model.internal.cells.Cells;
import dev.lockstep.model.internal.cells.Values;
import dev.lockstep.model.internal.columns.Scale;
import java.io.Serializable;
import java.util.HashMap;
import java.util.Map;

/** How the weight of the training rows lies over a label's values. */
final class LabelWeights implements Serializable {
  private static final long serialVersionUID = 1;

  private final Map<String, ExactSum> byKey = new HashMap<>();
  private ExactSum total = ExactSum.ZERO;
  private ExactSum numbers = ExactSum.ZERO;
  private ExactSum squares = ExactSum.ZERO;

  /** {@code byValue} is false once there are too many values to be classes. */
  void add(Values labels, double[] weights, SurveyedRows rows, boolean byValue) {
    for (int row = 0; row < weights.length; row++) {
      Object label = weights[row] > 0 && rows.trains(row) ? labels.cell(row) : null;
      if (label != null) {
        add(label, ExactSum.of(weights[row]), byValue);
      }
    }
  }

  private void add(Object label, ExactSum weight, boolean byValue) {
    total = total.plus(weight);
    if (byValue) {
      byKey.merge(Cells.key(label), weight, ExactSum::plus);
    }
    double value = Cells.number(label);
    if (Double.isFinite(value)) {
      ExactSum number = ExactSum.of(value);
      ExactSum weighted = weight.times(number);
      numbers = numbers.plus(weighted);
      squares = squares.plus(weighted.times(number));
    }
  }

  void merge(LabelWeights other) {
    other.byKey.forEach((key, weight) -> byKey.merge(key, weight, ExactSum::plus));
    total = total.plus(other.total);
    numbers = numbers.plus(other.numbers);
    squares = squares.plus(other.squares);
  }

  /** Whether no row has counted. Then there are no shares, and no scale. */
  boolean isEmpty() {
    return total.units().signum() == 0;
  }

  double shareOf(String key) {
    return byKey.getOrDefault(key, ExactSum.ZERO).over(total);
  }

  /** The weighted mean and deviation. */
  Scale scale() {
    double variance = squares.times(total).minus(numbers.times(numbers)).over(total.times(total));
    return new Scale(
        numbers.over(total), variance > 0 && variance < Double.MAX_VALUE ? Math.sqrt(variance) : 1);
  }
}
