package dev.lockstep.jobs.internal.table;

import dev.lockstep.model.internal.Cells;
import dev.lockstep.model.internal.ElementScales;
import dev.lockstep.model.internal.NumberList;
import java.io.Serializable;
import java.util.List;

/**
 * Looks at each element of a column's tensors. It keeps the moments of those that are not 0, so a
 * sparse row costs only what it holds.
 */
final class ElementSurvey implements Serializable {
  private static final long serialVersionUID = 1;

  /** Twice what Spark's hashed features have by default. A model holds two numbers for each. */
  static final int MOST_ELEMENTS = 1 << 19;

  private final long[] counts;
  private final double[] means;
  private final double[] squares;
  private long rows;

  ElementSurvey(int elements) {
    counts = new long[elements];
    means = new double[elements];
    squares = new double[elements];
  }

  /** What does not fit the shape, or is no number, is left for the encoder to name. */
  void add(List<?> values) {
    rows++;
    if (values instanceof NumberList numbers) {
      numbers.forEachNonZero(this::add);
    } else {
      addFrom(0, values);
    }
  }

  void merge(ElementSurvey later) {
    rows += later.rows;
    for (int i = 0; i < Math.min(counts.length, later.counts.length); i++) {
      combine(i, later.counts[i], later.means[i], later.squares[i]);
    }
  }

  /**
   * An element that is mostly 0, as an indicator or a word's count is, keeps its zeros, and its
   * other values come to about 1. Its deviation would make a rare one huge.
   */
  ElementScales fit() {
    float[] centres = new float[counts.length];
    float[] spreads = new float[counts.length];
    for (int i = 0; i < counts.length; i++) {
      double share = (double) counts[i] / rows;
      double square = means[i] * means[i];
      boolean rare = 2 * counts[i] < rows;
      double variance = squares[i] / counts[i];
      float spread =
          (float) Math.sqrt(rare ? variance + square : share * (variance + (1 - share) * square));
      centres[i] = rare || rows == 0 ? 0 : (float) (share * means[i]);
      spreads[i] = spread >= Float.MIN_NORMAL ? spread : 1;
    }
    return new ElementScales(centres, spreads);
  }

  private int addFrom(int first, List<?> values) {
    int next = first;
    for (Object value : values) {
      List<?> nested = value == null || value instanceof Number ? null : Cells.elements(value);
      if (nested != null) {
        next = addFrom(next, nested);
      } else {
        double number = value == null ? 0 : Cells.number(value);
        add(
            next++,
            Double.isNaN(number) && value != null && Cells.key(value).equals("true") ? 1 : number);
      }
    }
    return next;
  }

  private void add(int element, double value) {
    // The model gets it as a float, so differences beyond that are none.
    float seen = (float) value;
    if (element < counts.length && seen != 0 && Float.isFinite(seen)) {
      combine(element, 1, seen, 0);
    }
  }

  /** By Chan's pairwise formula. */
  private void combine(int element, long count, double mean, double square) {
    if (count > 0) {
      double step = mean - means[element];
      double share = (double) count / (counts[element] + count);
      squares[element] += square + step * step * share * counts[element];
      means[element] += step * share;
      counts[element] += count;
    }
  }
}
