package dev.lockstep.model.internal;

import java.util.BitSet;

/** Something in a cell that the model does not get as it was written, which is no error. */
public enum Oddity {
  UNSEEN("a category that was rare or unseen in training"),
  INFINITE("an infinite value, which is read as missing"),
  TOO_LONG("more values than max_length, of which the later ones are dropped");

  /** The rows of a batch in which a column has one. */
  public record Rows(String column, Oddity kind, BitSet rows) {}

  final String description;

  Oddity(String description) {
    this.description = description;
  }
}
