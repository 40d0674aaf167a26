package dev.lockstep.model.internal.columns;

import dev.lockstep.internal.Spelling;
import dev.lockstep.model.internal.cells.BadCell;
import dev.lockstep.model.internal.cells.Cells;
import dev.lockstep.model.internal.cells.NumericCells;
import dev.lockstep.model.internal.cells.Values;
import org.jspecify.annotations.Nullable;

/** Reads the column of {@code data.weight}. */
public final class WeightColumn {
  private WeightColumn() {}

  /** Each row's weight. It throws a {@link BadCell} unless that is a number of 0 or more. */
  public static double[] read(String column, Values values) {
    double[] weights = NumericCells.of(column, values);
    for (int row = 0; row < weights.length; row++) {
      if (!(weights[row] >= 0 && Double.isFinite(weights[row]))) {
        throw new BadCell(column, problem(values.cell(row), weights[row])).inRow(row);
      }
    }
    return weights;
  }

  /** The error for a table whose {@code rows}, such as each "training row", count for nothing. */
  public static String allZero(Object table, String column, String rows) {
    return "%s, column %s: the weight is 0 in every %s, so there is nothing to learn from or score"
        .formatted(table, Spelling.quote(column), rows);
  }

  /**
   * Only one of several labels' copies of the weights should be {@code noted}. Where labels are
   * {@code partial}, it multiplies what {@link Target#encodePresence} has written.
   */
  static void encode(
      String column, Values values, ColumnOutput out, boolean noted, boolean partial) {
    double[] weights = read(column, values);
    for (int row = 0; row < weights.length; row++) {
      out.putDouble(row, partial ? weights[row] * out.getDouble(row) : weights[row]);
      if (noted && weights[row] == 0) {
        out.note(row, CellIssue.NO_WEIGHT);
      }
    }
  }

  private static String problem(@Nullable Object cell, double weight) {
    String fault =
        cell == null
            ? "is missing"
            : Spelling.quote(Cells.text(cell)) + (weight < 0 ? " is negative" : " is infinite");
    return "the weight " + fault + ". data.weight needs a finite number of 0 or more in every row.";
  }
}
