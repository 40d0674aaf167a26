package dev.lockstep.files.internal.parquet;

import dev.lockstep.BadInputException;
import dev.lockstep.model.internal.cells.BadCell;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/** Why some part of a file cannot be read. Whoever knows the place adds it. */
final class Unreadable extends RuntimeException {
  Unreadable(String reason) {
    super(reason);
  }

  private Unreadable(String reason, @Nullable Throwable cause) {
    super(reason, cause);
  }

  static Unreadable damaged(String what, @Nullable Throwable cause) {
    return new Unreadable("the file is damaged: " + what, cause);
  }

  static void check(boolean sound, String otherwise) {
    if (!sound) {
      throw damaged(otherwise, null);
    }
  }

  /**
   * Decoders leave most checks of bounds to the arrays and buffers that they read. And a few bytes
   * can stand for so much that many columns, each within its limits, fill the heap together.
   */
  static Unreadable of(Throwable e) {
    if (e instanceof OutOfMemoryError) {
      return new Unreadable("the values do not fit in Java's heap. Raise -Xmx.", e);
    }
    return e instanceof Unreadable known ? known : damaged("its data does not decode", e);
  }

  BadInputException in(Path file) {
    return new BadInputException(file + " is not readable as Parquet: " + getMessage(), this);
  }

  BadInputException at(String place, String column) {
    String message = new BadCell(column, String.valueOf(getMessage())).at(place).getMessage();
    return new BadInputException(String.valueOf(message), this);
  }
}
