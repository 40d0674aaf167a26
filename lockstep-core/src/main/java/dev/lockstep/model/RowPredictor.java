package dev.lockstep.model;

import dev.lockstep.BadInputException;
import dev.lockstep.internal.Spelling;
import dev.lockstep.model.internal.BadCell;
import dev.lockstep.model.internal.Blueprint;
import dev.lockstep.model.internal.Cleaning;
import dev.lockstep.model.internal.Inference;
import dev.lockstep.tensor.Tensors;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Takes raw rows through a job's encoders and module. Any number of threads may use it. */
final class RowPredictor {
  private final Blueprint blueprint;
  private final List<String> names;
  private final Consumer<@Nullable Object[]> clean;

  RowPredictor(Blueprint blueprint, Cleaning cleaning) {
    this.blueprint = blueprint;
    names = blueprint.features().names();
    clean = cleaning.of(names);
  }

  Blueprint blueprint() {
    return blueprint;
  }

  List<String> columns() {
    return names;
  }

  List<Prediction> predict(List<? extends Map<String, ?>> rows, UnaryOperator<Tensors> model) {
    List<List<double[]>> answers = new ArrayList<>(rows.size());
    List<List<String>> unknown = new ArrayList<>(rows.size());
    Inference inference =
        new Inference(
            blueprint.features(),
            model,
            null,
            rows.size(),
            (outputs, labels) -> answers.addAll(blueprint.answers(outputs)));
    for (Map<String, ?> row : rows) {
      try {
        unknown.add(inference.add(cells(row)));
      } catch (BadCell e) {
        throw new BadInputException(
            (rows.size() == 1 ? "" : "row " + unknown.size() + ", ") + e.getMessage(), e);
      }
    }
    inference.flush();
    return IntStream.range(0, rows.size())
        .mapToObj(row -> new Prediction(blueprint.labels(), answers.get(row), unknown.get(row)))
        .toList();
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
