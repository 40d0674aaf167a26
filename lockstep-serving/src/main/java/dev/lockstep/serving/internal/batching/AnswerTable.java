package dev.lockstep.serving.internal.batching;

import dev.lockstep.jobs.internal.prediction.ReasonColumns;
import dev.lockstep.model.internal.cells.Chunk;
import dev.lockstep.model.internal.cells.Values;
import dev.lockstep.model.internal.cells.ValuesBuilder;
import dev.lockstep.model.internal.columns.Label;
import dev.lockstep.model.internal.files.LoadedModel;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;

/** The columns that {@code predict} would write for some rows. One thread at a time fills it. */
public final class AnswerTable {
  /** {@code type} is String, Long or Double. */
  public record Field(String name, Class<?> type) {}

  /** For each label and row. */
  final int reasons;

  private final List<List<Label.AnswerColumn>> byLabel;
  private final List<Field> fields = new ArrayList<>();
  private final List<ValuesBuilder> cells = new ArrayList<>();

  /** With the columns that {@code predict}'s flags of these names add. */
  public AnswerTable(ServedModel model, boolean allProbabilities, int reasons) {
    this.reasons = Math.min(reasons, model.columns().size());
    byLabel = model.answerColumns(allProbabilities);
    for (List<Label.AnswerColumn> columns : byLabel) {
      columns.forEach(column -> declare(column.name(), column.type()));
    }
    for (Label label : model.spec.labels()) {
      ReasonColumns.declare(this.reasons, model.spec.suffix(label), this::declare);
    }
  }

  public List<Field> fields() {
    return fields;
  }

  /** The cells of each of the {@link #fields}, once all rows have been answered. */
  public List<Values> columns() {
    List<Values> columns = new ArrayList<>(cells.size());
    cells.forEach(column -> columns.add(column.build()));
    return columns;
  }

  /**
   * Adds the answers for {@code rows}, which are those of a batch from its row {@code first} on.
   */
  void add(Chunk rows, LoadedModel.Answered batch, int first) {
    Iterator<ValuesBuilder> next = cells.iterator();
    for (int label = 0; label < byLabel.size(); label++) {
      List<double[]> answers = batch.byLabel().get(label).subList(first, first + rows.rows());
      for (int row = 0; row < answers.size(); row++) {
        if (!isFinite(answers.get(row))) {
          throw Refusal.badRequest(
              rows.places().of(row)
                  + ": the model's answer is not finite. Is a value far too large?");
        }
      }
      for (Label.AnswerColumn column : byLabel.get(label)) {
        ValuesBuilder out = next.next();
        answers.forEach(answer -> column.cell().accept(answer, out));
      }
    }
    // A query with reasons has its batches to itself.
    ReasonColumns.append(reasons, batch.effects(), next);
  }

  static boolean isFinite(double[] answer) {
    for (double value : answer) {
      if (!Double.isFinite(value)) {
        return false;
      }
    }
    return true;
  }

  private void declare(String name, Class<?> type) {
    fields.add(new Field(name, type));
    cells.add(new ValuesBuilder(1));
  }
}
