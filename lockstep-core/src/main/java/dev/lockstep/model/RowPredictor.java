package dev.lockstep.model;

import dev.lockstep.internal.Spelling;
import dev.lockstep.model.internal.BadCell;
import dev.lockstep.model.internal.Blueprint;
import dev.lockstep.model.internal.Chunk;
import dev.lockstep.model.internal.ChunkBuilder;
import dev.lockstep.model.internal.Cleaning;
import dev.lockstep.model.internal.EncodedRows;
import dev.lockstep.model.internal.Inference;
import dev.lockstep.model.internal.Oddity;
import dev.lockstep.model.internal.Places;
import dev.lockstep.tensor.Tensors;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;

/** Takes raw rows through a job's encoders and module. Any number of threads may use it. */
final class RowPredictor {
  private final Blueprint blueprint;
  private final List<String> names;
  private final UnaryOperator<Chunk> clean;
  private final Inference inference;

  RowPredictor(Blueprint blueprint, Cleaning cleaning) {
    this.blueprint = blueprint;
    names = blueprint.features().names();
    clean = cleaning.of(names);
    inference = new Inference(blueprint, null);
  }

  Blueprint blueprint() {
    return blueprint;
  }

  List<String> columns() {
    return names;
  }

  List<Prediction> predict(List<? extends Map<String, ?>> rows, UnaryOperator<Tensors> model) {
    List<Prediction> predictions = new ArrayList<>(rows.size());
    Iterator<? extends Map<String, ?>> rest = rows.iterator();
    while (rest.hasNext()) {
      int first = predictions.size();
      Places places = rows.size() == 1 ? Places.named("") : new Places("row ", first, null);
      Chunk batch = chunkOf(rest, Math.min(rows.size() - first, inference.batchRows()), places);
      EncodedRows encoded = inference.encode(List.of(clean.apply(batch)));
      List<List<double[]>> answers =
          inference.run(encoded, model, (outputs, none) -> blueprint.answers(outputs));
      for (int row = 0; row < batch.rows(); row++) {
        predictions.add(prediction(answers, encoded.oddities(), row));
      }
    }
    return List.copyOf(predictions);
  }

  private Chunk chunkOf(Iterator<? extends Map<String, ?>> rows, int count, Places places) {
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

  private Prediction prediction(List<List<double[]>> byLabel, List<Oddity.Rows> oddities, int row) {
    return new Prediction(
        blueprint.labels(),
        byLabel.stream().map(answers -> answers.get(row)).toList(),
        oddities.stream()
            .filter(found -> found.kind() == Oddity.UNSEEN && found.rows().get(row))
            .map(Oddity.Rows::column)
            .toList());
  }
}
