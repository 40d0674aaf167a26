package dev.lockstep.model;

import dev.lockstep.internal.Spelling;
import dev.lockstep.model.internal.cells.BadCell;
import dev.lockstep.model.internal.cells.Chunk;
import dev.lockstep.model.internal.cells.ChunkBuilder;
import dev.lockstep.model.internal.cells.Cleaning;
import dev.lockstep.model.internal.cells.RowLocations;
import dev.lockstep.model.internal.columns.CellIssue;
import dev.lockstep.model.internal.columns.EncodedRows;
import dev.lockstep.model.internal.networks.Inference;
import dev.lockstep.model.internal.networks.ModelSpec;
import dev.lockstep.tensor.Tensors;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;

/** Takes raw rows through a job's encoders and module. Any number of threads may use it. */
final class RowPredictor {
  private final ModelSpec spec;
  private final List<String> names;
  private final UnaryOperator<Chunk> clean;
  private final Inference inference;

  RowPredictor(ModelSpec spec, Cleaning cleaning) {
    this.spec = spec;
    names = spec.features().names();
    clean = cleaning.of(names);
    inference = new Inference(spec, null);
  }

  ModelSpec spec() {
    return spec;
  }

  List<String> columns() {
    return names;
  }

  List<Prediction> predict(List<? extends Map<String, ?>> rows, UnaryOperator<Tensors> model) {
    List<Prediction> predictions = new ArrayList<>(rows.size());
    Iterator<? extends Map<String, ?>> rest = rows.iterator();
    while (rest.hasNext()) {
      int first = predictions.size();
      RowLocations places =
          rows.size() == 1 ? RowLocations.named("") : new RowLocations("row ", first, null);
      Chunk batch = chunkOf(rest, Math.min(rows.size() - first, inference.batchRows()), places);
      EncodedRows encoded = inference.encode(List.of(clean.apply(batch)));
      List<List<double[]>> answers =
          inference.run(encoded, model, (outputs, none) -> spec.answers(outputs));
      for (int row = 0; row < batch.rows(); row++) {
        predictions.add(prediction(answers, encoded.issues(), row));
      }
    }
    return List.copyOf(predictions);
  }

  private Chunk chunkOf(Iterator<? extends Map<String, ?>> rows, int count, RowLocations places) {
    ChunkBuilder chunk = new ChunkBuilder(names.size(), count);
    while (chunk.rows() < count) {
      Map<String, ?> row = rows.next();
      chunk.add(
          (values, column) -> {
            String name = names.get(column);
            if (!row.containsKey(name)) {
              throw new BadCell(
                      name,
                      "the row has no such key; map it to null if the value is missing. "
                          + Spelling.hint(name, row.keySet()))
                  .at(places.of(chunk.rows()));
            }
            values.add(row.get(name));
          });
    }
    return chunk.build(places);
  }

  private Prediction prediction(
      List<List<double[]>> byLabel, List<CellIssue.Rows> issues, int row) {
    return new Prediction(
        spec.labels(),
        byLabel.stream().map(answers -> answers.get(row)).toList(),
        issues.stream()
            .filter(found -> found.kind() == CellIssue.UNSEEN && found.rows().get(row))
            .map(CellIssue.Rows::column)
            .toList());
  }
}
