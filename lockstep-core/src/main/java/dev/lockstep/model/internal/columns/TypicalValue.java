package dev.lockstep.model.internal.columns;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A cell that stands for a column's ordinary values.
 *
 * @param weight how much it counts beside the column's other typical values
 */
public record TypicalValue(@Nullable Object cell, double weight) {
  static List<TypicalValue> only(@Nullable Object cell) {
    return List.of(new TypicalValue(cell, 1));
  }
}
