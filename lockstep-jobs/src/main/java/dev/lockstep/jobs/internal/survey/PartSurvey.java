package dev.lockstep.jobs.internal.survey;

import dev.lockstep.model.internal.cells.Cells;
import dev.lockstep.model.internal.cells.Occurrences;
import dev.lockstep.model.internal.cells.Values;
import java.io.Serializable;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;

/** Notes which parts of a split have each of a label's values, while those may be classes. */
final class PartSurvey implements Serializable {
  private static final long serialVersionUID = 1;

  private final Map<String, Long> parts = new HashMap<>();

  /** {@code ofRows} has each row's part. */
  synchronized void add(Values labels, int[] ofRows) {
    if (parts.size() > LabelProfile.MAX_CLASSES) {
      return;
    }
    Values values = labels.coded();
    Occurrences cells = Occurrences.in(values);
    long[] found = new long[cells.size()];
    for (int row = 0; row < ofRows.length; row++) {
      found[cells.indexOf(row)] |= 1L << ofRows[row];
    }
    for (int i = 0; i < found.length; i++) {
      Object label = values.cell(cells.firstRow(i));
      if (label != null) {
        note(Cells.key(label), found[i]);
      }
    }
  }

  void merge(PartSurvey other) {
    other.parts.forEach(this::note);
  }

  private void note(String key, long found) {
    if (parts.size() <= LabelProfile.MAX_CLASSES) {
      parts.merge(key, found, (one, other) -> one | other);
    }
  }

  /** For the same label, and the same rows. */
  ClassParts of(LabelProfile label) {
    Map<String, Long> byClass = new LinkedHashMap<>();
    label.values().forEach(value -> byClass.put(value, parts.getOrDefault(Cells.key(value), 0L)));
    return new ClassParts(label.name(), byClass);
  }
}
