package dev.lockstep.jobs.internal.survey;

import dev.lockstep.model.internal.cells.Cells;
import dev.lockstep.model.internal.cells.NumberList;
import dev.lockstep.model.internal.columns.ElementScales;
import java.io.Serializable;
import java.math.BigDecimal;
import java.util.Arrays;
import java.util.List;

/**
 * Looks at each element of a column's tensors. It adds up those that are not 0, so a sparse row
 * costs only what it holds. Each sum is a pair of doubles, the second holding what the first has
 * rounded away. That is exact for floats of like sizes, and otherwise far finer than the floats
 * that come out, so the order of the rows does not show.
 */
final class ElementSurvey implements Serializable {
  private static final long serialVersionUID = 1;

  /** Twice what Spark's hashed features have by default. A model holds two numbers for each. */
  static final int MOST_ELEMENTS = 1 << 19;

  // Where an element's totals lie among its own.
  private static final int COUNT = 0;
  private static final int SUM = 1;
  private static final int SQUARES = 3;
  private static final int LEAST = 5;
  private static final int GREATEST = 6;
  private static final int TOTALS = 7;

  private double[] totals = {};
  private long rows;

  /** What is no number is left for the encoder to name. */
  void add(List<?> values) {
    rows++;
    if (values instanceof NumberList numbers) {
      numbers.forEachNonZero(this::add);
    } else {
      addFrom(0, values);
    }
  }

  void merge(ElementSurvey other) {
    rows += other.rows;
    totals = Arrays.copyOf(totals, Math.max(totals.length, other.totals.length));
    for (int at = 0; at < other.totals.length; at += TOTALS) {
      if (other.totals[at + COUNT] > 0) {
        widen(at, other.totals[at + LEAST], other.totals[at + GREATEST]);
      }
      totals[at + COUNT] += other.totals[at + COUNT];
      for (int sum : new int[] {at + SUM, at + SQUARES}) {
        addTo(sum, other.totals[sum]);
        addTo(sum, other.totals[sum + 1]);
      }
    }
  }

  /**
   * An element that is mostly 0, as an indicator or a word's count is, keeps its zeros, and its
   * other values come to about 1. Its deviation would make a rare one huge.
   */
  ElementScales fit(int elements) {
    float[] centres = new float[elements];
    float[] spreads = new float[elements];
    float[] least = new float[elements];
    float[] greatest = new float[elements];
    Arrays.fill(spreads, 1);
    BigDecimal all = BigDecimal.valueOf(rows);
    for (int i = 0, at = 0; i < elements && at < totals.length; i++, at += TOTALS) {
      double count = totals[at + COUNT];
      double variance = (totals[at + SQUARES] + totals[at + SQUARES + 1]) / count;
      if (count > 0 && 2 * count >= rows) {
        BigDecimal sum = exact(at + SUM);
        centres[i] = (float) (sum.doubleValue() / rows);
        variance =
            exact(at + SQUARES).multiply(all).subtract(sum.pow(2)).doubleValue() / rows / rows;
      }
      float spread = (float) Math.sqrt(variance);
      spreads[i] = spread >= Float.MIN_NORMAL ? spread : 1;
      least[i] = (float) (count < rows ? Math.min(0, totals[at + LEAST]) : totals[at + LEAST]);
      greatest[i] =
          (float) (count < rows ? Math.max(0, totals[at + GREATEST]) : totals[at + GREATEST]);
    }
    return new ElementScales(centres, spreads, least, greatest);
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
    double seen = (float) value;
    if (element < MOST_ELEMENTS && seen != 0 && Double.isFinite(seen)) {
      int at = element * TOTALS;
      if (at >= totals.length) {
        totals = Arrays.copyOf(totals, TOTALS * Math.min(MOST_ELEMENTS, 2 * element + 1));
      }
      widen(at, seen, seen);
      totals[at + COUNT]++;
      addTo(at + SUM, seen);
      addTo(at + SQUARES, seen * seen);
    }
  }

  /** Before the values are counted. */
  private void widen(int at, double least, double greatest) {
    boolean first = totals[at + COUNT] == 0;
    totals[at + LEAST] = first ? least : Math.min(least, totals[at + LEAST]);
    totals[at + GREATEST] = first ? greatest : Math.max(greatest, totals[at + GREATEST]);
  }

  /** By Knuth's two-sum. */
  private void addTo(int pair, double value) {
    double before = totals[pair];
    double sum = before + value;
    double taken = sum - before;
    totals[pair] = sum;
    totals[pair + 1] += (before - (sum - taken)) + (value - taken);
  }

  private BigDecimal exact(int pair) {
    return new BigDecimal(totals[pair]).add(new BigDecimal(totals[pair + 1]));
  }
}
