package dev.lockstep.jobs.internal.prediction;

import dev.lockstep.model.internal.cells.Values;
import dev.lockstep.model.internal.cells.ValuesBuilder;
import dev.lockstep.model.internal.columns.EncodedRows;
import dev.lockstep.model.internal.explain.ColumnEffects;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BiConsumer;

/** The columns that {@code --reasons} adds to a file of predictions. */
final class ReasonColumns {
  /** In one batch, so that many reasons for each row take no more memory than a few. */
  private static final int MOST_REASONS = 1 << 16;

  private final SavedRun run;
  private final ColumnEffects effects;

  /** For each label and row. */
  final int count;

  ReasonColumns(SavedRun run, int wanted) {
    this.run = run;
    effects = new ColumnEffects(run.spec);
    count = Math.min(wanted, run.spec.features().columns().size());
  }

  /** Gives each column's name and type, for the label with this suffix. */
  void declare(String suffix, BiConsumer<String, Class<?>> column) {
    for (int rank = 1; rank <= count; rank++) {
      column.accept("reason_" + rank + suffix, String.class);
      column.accept("reason_" + rank + "_effect" + suffix, Double.class);
    }
  }

  int mostBatchRows() {
    return Math.max(1, MOST_REASONS / count / run.spec.labels().size());
  }

  /** Their cells for a batch, label by label. */
  List<Values> of(EncodedRows rows, List<List<double[]>> answers) {
    List<Values> columns = new ArrayList<>();
    for (var byRow : effects.largest(count, rows, answers, run.module::predict)) {
      for (int rank = 0; rank < count; rank++) {
        ValuesBuilder names = new ValuesBuilder(rows.rows());
        ValuesBuilder sizes = new ValuesBuilder(rows.rows());
        for (List<ColumnEffects.Effect> row : byRow) {
          names.add(row.get(rank).column());
          sizes.addDouble(row.get(rank).size());
        }
        columns.addAll(List.of(names.build(), sizes.build()));
      }
    }
    return columns;
  }
}
