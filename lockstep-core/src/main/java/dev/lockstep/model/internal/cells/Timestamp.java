package dev.lockstep.model.internal.cells;

import java.time.Instant;
import java.time.ZoneId;
import org.jspecify.annotations.Nullable;

/**
 * A cell that is an instant, from a source that shows its instants in some zone. Only a date column
 * looks at the zone; to all else the cell is what the source wrote.
 *
 * @param written the instant itself, or its text in a file
 */
public record Timestamp(Instant instant, ZoneId shownIn, Object written) {
  public Timestamp(Instant instant, ZoneId shownIn) {
    this(instant, shownIn, instant);
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof Timestamp that && written.equals(that.written);
  }

  @Override
  public int hashCode() {
    return written.hashCode();
  }

  @Override
  public String toString() {
    return written.toString();
  }
}
