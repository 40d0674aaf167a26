package dev.lockstep.jobs.internal.survey;

import dev.lockstep.internal.Require;
import dev.lockstep.model.internal.cells.Chunk;
import dev.lockstep.model.internal.columns.WeightColumn;
import java.io.Serializable;

/** Checks the column of {@code data.weight}, and that each side of a hold-out has some weight. */
final class WeightSurvey implements Serializable {
  private static final long serialVersionUID = 1;

  final String name;
  private boolean trains;
  private boolean holdsOut;
  private boolean validates;

  WeightSurvey(String name) {
    this.name = name;
  }

  /** Returns each row's weight. */
  synchronized double[] add(Chunk chunk, int column, SurveyedRows rows) {
    double[][] weights = new double[1][];
    chunk.forEachColumn(1, 0, unused -> weights[0] = WeightColumn.read(name, chunk.column(column)));
    for (int row = 0; row < chunk.rows(); row++) {
      holdsOut |= !rows.trains(row);
      trains |= rows.trains(row) && weights[0][row] > 0;
      validates |= !rows.trains(row) && weights[0][row] > 0;
    }
    return weights[0];
  }

  void merge(WeightSurvey other) {
    trains |= other.trains;
    holdsOut |= other.holdsOut;
    validates |= other.validates;
  }

  void requireWeight(String table) {
    Require.that(trains || validates, WeightColumn.allZero(table, name, "row"));
    Require.that(trains, WeightColumn.allZero(table, name, "training row"));
    Require.that(validates || !holdsOut, WeightColumn.allZero(table, name, "held-out row"));
  }
}
