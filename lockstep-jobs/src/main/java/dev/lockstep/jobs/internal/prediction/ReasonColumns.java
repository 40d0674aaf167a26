package dev.lockstep.jobs.internal.prediction;

import dev.lockstep.model.internal.cells.Values;
import dev.lockstep.model.internal.cells.ValuesBuilder;
import dev.lockstep.model.internal.columns.EncodedRows;
import dev.lockstep.model.internal.explain.ColumnEffects;
import java.util.Iterator;
import java.util.List;
import java.util.function.BiConsumer;
import java.util.stream.Stream;

/** The columns that {@code --reasons} adds to a file of predictions. */
public final class ReasonColumns {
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
  public static void declare(int count, String suffix, BiConsumer<String, Class<?>> column) {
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
    List<ValuesBuilder> columns =
        Stream.generate(() -> new ValuesBuilder(rows.rows()))
            .limit(2L * count * answers.size())
            .toList();
    append(count, effects.largest(count, rows, answers, run.module::predict), columns.iterator());
    return columns.stream().map(ValuesBuilder::build).toList();
  }

  /**
   * Adds each label's and row's effects to the next of the {@code columns}, as they were declared.
   */
  public static void append(
      int count, List<List<List<ColumnEffects.Effect>>> found, Iterator<ValuesBuilder> columns) {
    for (var byRow : found) {
      for (int rank = 0; rank < count; rank++) {
        ValuesBuilder names = columns.next();
        ValuesBuilder sizes = columns.next();
        for (List<ColumnEffects.Effect> row : byRow) {
          names.add(row.get(rank).column());
          sizes.addDouble(row.get(rank).size());
        }
      }
    }
  }
}
