package dev.lockstep.model.internal;

import dev.lockstep.BadInputException;
import dev.lockstep.internal.Spelling;

/** One value cannot be used. Whoever reads the rows adds the file and the line. */
public final class BadCell extends RuntimeException {
  public BadCell(String column, String problem) {
    super("column " + Spelling.quote(column) + ": " + problem, null, false, false);
  }

  public BadInputException at(String place) {
    return new BadInputException(place + ", " + getMessage(), this);
  }
}
