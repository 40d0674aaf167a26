package dev.lockstep.jobs.internal.survey;

import dev.lockstep.model.internal.cells.Cells;
import dev.lockstep.model.internal.cells.Values;
import java.io.Serializable;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;

/** Whether a column's values are one-to-one with a label's. It forgets them once they are not. */
final class Correspondence implements Serializable {
  private static final long serialVersionUID = 1;

  private final int limit;
  private Map<String, String> labelOf = new HashMap<>();
  private Set<String> labels = new HashSet<>();
  private boolean broken;

  /** {@code limit} is how many pairs it may hold. */
  Correspondence(int limit) {
    this.limit = limit;
  }

  synchronized void add(Values cells, Values labels) {
    for (int row = 0; !broken && row < cells.size(); row++) {
      Object cell = cells.cell(row);
      Object label = labels.cell(row);
      if (cell != null && !(cell instanceof String) && Cells.elements(cell) != null) {
        giveUp();
      } else if (label != null) {
        pair(cell == null ? "" : Cells.key(cell), Cells.key(label));
      }
    }
  }

  void merge(Correspondence other) {
    other.labelOf.forEach(this::pair);
    if (other.broken) {
      giveUp();
    }
  }

  boolean holds() {
    return labelOf.size() > 1;
  }

  private void pair(String value, String label) {
    if (broken) {
      return;
    }
    String known = labelOf.putIfAbsent(value, label);
    if (known == null ? !labels.add(label) || labels.size() > limit : !known.equals(label)) {
      giveUp();
    }
  }

  private void giveUp() {
    broken = true;
    labelOf = new HashMap<>();
    labels = new HashSet<>();
  }
}
