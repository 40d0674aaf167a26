package dev.lockstep.model.internal.cells;

import dev.lockstep.BadInputException;
import dev.lockstep.internal.Spelling;

/** One value cannot be used. Whoever reads the rows adds the file and the line. */
public final class BadCell extends RuntimeException {
  private int row;
  private String place = "";

  public BadCell(String column, String problem) {
    super("column " + Spelling.quote(column) + ": " + problem, null, false, false);
  }

  /** Says which row of its {@link Chunk} it is in. */
  public BadCell inRow(int index) {
    row = index;
    return this;
  }

  int row() {
    return row;
  }

  /** What {@link #at} was told. */
  public String place() {
    return place;
  }

  public BadInputException at(String place) {
    this.place = place;
    return new BadInputException((place.isEmpty() ? "" : place + ", ") + getMessage(), this);
  }
}
