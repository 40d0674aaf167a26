package dev.lockstep.model.internal;

import java.time.Instant;
import java.time.ZoneId;
import org.jspecify.annotations.Nullable;

/**
 * A cell that is an instant, from a source that shows its instants in some zone. Only a date column
 * looks at the zone; to all else the cell is its instant.
 */
public record Timestamp(Instant instant, ZoneId shownIn) {
  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof Timestamp that && instant.equals(that.instant);
  }

  @Override
  public int hashCode() {
    return instant.hashCode();
  }

  @Override
  public String toString() {
    return instant.toString();
  }
}
