package dev.lockstep.jobs.internal.table;

import dev.lockstep.model.internal.BadCell;
import dev.lockstep.model.internal.Cells;
import java.util.Comparator;
import java.util.HashSet;
import java.util.Set;

/** Looks at the training labels. */
final class LabelSurvey {
  private final String name;
  private final Set<String> distinct = new HashSet<>();
  private final Moments moments = new Moments();
  private boolean numeric = true;
  private boolean whole = true;

  LabelSurvey(String name) {
    this.name = name;
  }

  void add(Object cell) {
    if (Cells.elements(cell) != null) {
      throw new BadCell(name, "a label cannot be a list");
    }
    if (distinct.size() <= LabelProfile.MAX_CLASSES) {
      distinct.add(Cells.text(cell));
    }
    double value = cell instanceof Boolean ? Double.NaN : Cells.number(cell);
    if (Double.isFinite(value)) {
      moments.add(value);
      whole &= value == Math.rint(value);
    } else {
      numeric = false;
    }
  }

  LabelProfile profile() {
    Comparator<String> order =
        numeric
            ? Comparator.<String>comparingDouble(Cells::number)
                .thenComparing(Comparator.naturalOrder())
            : Comparator.naturalOrder();
    return new LabelProfile(
        name,
        distinct.stream().sorted(order).toList(),
        numeric,
        numeric && whole,
        moments.mean(),
        moments.deviation());
  }
}
