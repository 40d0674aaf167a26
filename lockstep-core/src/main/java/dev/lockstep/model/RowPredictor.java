package dev.lockstep.model;

import dev.lockstep.BadInputException;
import dev.lockstep.internal.Spelling;
import dev.lockstep.model.internal.BadCell;
import dev.lockstep.model.internal.Blueprint;
import dev.lockstep.model.internal.Cleaning;
import dev.lockstep.model.internal.Features;
import dev.lockstep.model.internal.Label;
import dev.lockstep.model.internal.RowEncoder;
import dev.lockstep.model.internal.Task;
import dev.lockstep.tensor.Scope;
import dev.lockstep.tensor.Tensors;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/** Takes raw rows through a job's encoders and module. Any number of threads may use it. */
final class RowPredictor {
  private static final int BATCH_ROWS = 1024;
  private static final int BATCH_BYTES = 8 << 20;

  private final Features features;
  private final Label label;
  private final List<String> names;
  private final Consumer<@Nullable Object[]> clean;

  RowPredictor(Blueprint blueprint, Cleaning cleaning) {
    features = blueprint.features();
    label = blueprint.label();
    names = features.names();
    clean = cleaning.of(names);
  }

  List<String> columns() {
    return names;
  }

  List<Prediction> predict(List<? extends Map<String, ?>> rows, UnaryOperator<Tensors> module) {
    List<Prediction> predictions = new ArrayList<>(rows.size());
    RowEncoder encoder =
        new RowEncoder(features, null, Math.min(rows.size(), BATCH_ROWS), BATCH_BYTES);
    List<List<String>> unknown = new ArrayList<>();
    for (Map<String, ?> row : rows) {
      try {
        unknown.add(encoder.add(cells(row)));
      } catch (BadCell e) {
        throw new BadInputException(
            (rows.size() == 1 ? "" : "row " + unknown.size() + ", ") + e.getMessage(), e);
      }
      if (encoder.isFull() || unknown.size() == rows.size()) {
        try (Scope scope = Scope.open()) {
          for (double[] values :
              label.answers(module.apply(features.finish(encoder.take()).inputs()).only())) {
            predictions.add(
                new Prediction(
                    label.classes(),
                    label.task() == Task.BINARY,
                    values,
                    unknown.get(predictions.size())));
          }
        }
      }
    }
    return predictions;
  }

  private @Nullable Object[] cells(Map<String, ?> row) {
    @Nullable Object[] cells = new Object[names.size()];
    for (int i = 0; i < cells.length; i++) {
      String name = names.get(i);
      if (!row.containsKey(name)) {
        throw new BadCell(
            name,
            "the row has no such key; map it to null if the value is missing. "
                + Spelling.hint(name, row.keySet()));
      }
      cells[i] = row.get(name);
    }
    clean.accept(cells);
    return cells;
  }
}
