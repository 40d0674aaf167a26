package dev.lockstep.model;

import dev.lockstep.internal.Spelling;
import dev.lockstep.model.internal.cells.BadCell;
import dev.lockstep.model.internal.cells.Chunk;
import dev.lockstep.model.internal.cells.ChunkBuilder;
import dev.lockstep.model.internal.cells.RowLocations;
import dev.lockstep.model.internal.columns.CellIssue;
import dev.lockstep.model.internal.columns.Column;
import dev.lockstep.model.internal.explain.ColumnEffects;
import dev.lockstep.model.internal.files.LoadedModel;
import dev.lockstep.tensor.Tensors;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;

/** Takes rows that are maps through a job's model, and finds so many reasons for each. */
record RowPredictor(LoadedModel model, int reasons) {
  List<Prediction> predict(List<? extends Map<String, ?>> rows, UnaryOperator<Tensors> forward) {
    List<Prediction> predictions = new ArrayList<>(rows.size());
    Iterator<? extends Map<String, ?>> rest = rows.iterator();
    while (rest.hasNext()) {
      int first = predictions.size();
      RowLocations places =
          rows.size() == 1 ? RowLocations.named("") : new RowLocations("row ", first, null);
      Chunk batch =
          chunkOf(rest, Math.min(rows.size() - first, model.inference.batchRows()), places);
      LoadedModel.Answered answered = model.answer(model.encode(batch), reasons, forward);
      for (int row = 0; row < batch.rows(); row++) {
        predictions.add(prediction(answered, row));
      }
    }
    return List.copyOf(predictions);
  }

  private Chunk chunkOf(Iterator<? extends Map<String, ?>> rows, int count, RowLocations places) {
    List<Column> columns = model.spec.features().columns();
    ChunkBuilder chunk = new ChunkBuilder(columns.size(), count);
    while (chunk.rows() < count) {
      Map<String, ?> row = rows.next();
      chunk.add(
          (values, column) -> {
            String name = columns.get(column).name();
            if (!row.containsKey(name)) {
              String problem = "the row has no such key; map it to null if the value is missing. ";
              throw new BadCell(name, problem + Spelling.hint(name, row.keySet()))
                  .at(places.of(chunk.rows()));
            }
            values.add(row.get(name));
          });
    }
    return chunk.build(places);
  }

  private static List<Reason> reasons(List<ColumnEffects.Effect> effects) {
    return effects.stream().map(effect -> new Reason(effect.column(), effect.size())).toList();
  }

  private Prediction prediction(LoadedModel.Answered answered, int row) {
    return new Prediction(
        model.spec.labels(),
        answered.byLabel().stream().map(answers -> answers.get(row)).toList(),
        answered.effects().stream().map(effects -> reasons(effects.get(row))).toList(),
        answered.issues().stream()
            .filter(found -> found.kind() == CellIssue.UNSEEN && found.rows().get(row))
            .map(CellIssue.Rows::column)
            .toList());
  }
}
