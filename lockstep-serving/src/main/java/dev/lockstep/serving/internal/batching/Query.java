package dev.lockstep.serving.internal.batching;

import dev.lockstep.model.internal.cells.Chunk;

/** Raw cells in the order of a model's columns, and the table that their answers go into. */
public record Query(ServedModel model, Chunk rows, AnswerTable answers) {
  /** How many values the answer will have. */
  public long answerValues() {
    long ofRow = 0;
    for (AnswerTable.Field field : answers.fields()) {
      ofRow += Math.max(1, field.longest());
    }
    return rows.rows() * ofRow;
  }
}
