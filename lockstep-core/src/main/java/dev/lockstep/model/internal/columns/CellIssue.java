package dev.lockstep.model.internal.columns;

import java.util.BitSet;

/** Something in a cell that the model does not get as it was written, which is no error. */
public enum CellIssue {
  UNSEEN("a category that was rare or unseen in training"),
  INFINITE("an infinite value, which is read as missing"),
  OUT_OF_RANGE("a value outside the range of training, which is read as that range's end"),
  TOO_LONG("more values than max_length, of which the later ones are dropped"),
  LONG_HISTORY("more items than max_length, of which the earliest are dropped"),
  NO_WEIGHT("a weight of 0, which counts for nothing"),
  NO_LABEL("no label, which counts only for the other labels"),
  UNSEEN_LABEL(
      "a label that training never saw, which counts as a miss and is left out of the loss"),
  UNTRAINED_LABEL("a label that no training row has, which the model is likely to miss");

  /** The rows of a batch in which a column has one. */
  public record Rows(String column, CellIssue kind, BitSet rows) {}

  final String description;

  CellIssue(String description) {
    this.description = description;
  }
}
