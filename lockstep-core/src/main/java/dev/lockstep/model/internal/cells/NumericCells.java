package dev.lockstep.model.internal.cells;

import static java.util.Objects.requireNonNull;

import org.jspecify.annotations.Nullable;

/** Reads a column that must hold numbers. */
public final class NumericCells {
  private NumericCells() {}

  /**
   * Each row as {@link Cells#finite} reads it, or NaN if it is missing, or infinite if it is that.
   * It throws a {@link BadCell} for any other.
   */
  public static double[] of(String column, Values values) {
    double[] numbers = new double[values.size()];
    boolean plain = true;
    for (int row = 0; row < numbers.length; row++) {
      int code = values.code(row);
      double value = Values.isNumber(code) ? values.number(row) : Double.NaN;
      numbers[row] = value;
      plain &= code < 0 && !(Math.abs(value) > Float.MAX_VALUE);
    }
    if (!plain) {
      readCells(column, values, numbers);
    }
    return numbers;
  }

  private static void readCells(String column, Values values, double[] numbers) {
    Dictionary dictionary = values.dictionary();
    // Threads that race here store the same value, in a box so that none sees half of it.
    @Nullable Double[] known =
        dictionary.derived(NumericCells.class, () -> new Double[dictionary.size()]);
    for (int row = 0; row < numbers.length; row++) {
      int code = values.code(row);
      Double number = code >= 0 ? known[code] : null;
      if (number != null) {
        numbers[row] = number;
      } else if (code >= 0 || Math.abs(numbers[row]) > Float.MAX_VALUE) {
        numbers[row] = read(column, requireNonNull(values.cell(row)), row);
        if (code >= 0) {
          known[code] = numbers[row];
        }
      }
    }
  }

  private static double read(String column, Object cell, int row) {
    try {
      return Cells.isInfinite(cell) ? Double.POSITIVE_INFINITY : Cells.finite(column, cell);
    } catch (BadCell e) {
      throw e.inRow(row);
    }
  }
}
