package dev.lockstep.jobs.internal.table;

import static java.util.Objects.requireNonNull;

import dev.lockstep.model.internal.BadCell;
import dev.lockstep.model.internal.Cells;
import java.io.Serializable;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;

/** Looks at the training labels. */
final class LabelSurvey implements Serializable {
  private static final long serialVersionUID = 1;
  private final String name;
  private final Map<String, String> spellings = new HashMap<>();
  private final Map<String, Long> counts = new HashMap<>();
  private final Moments moments = new Moments();
  private final Strays texts = new Strays();
  private boolean whole = true;

  LabelSurvey(String name) {
    this.name = name;
  }

  void add(Object cell, Supplier<String> where) {
    if (!(cell instanceof String) && Cells.elements(cell) != null) {
      throw new BadCell(name, "a label cannot be a list");
    }
    count(cell, 1);
    double value = Cells.number(cell);
    if (Float.isFinite((float) value)) {
      moments.add(value);
      whole &= value == Math.rint(value);
    } else {
      texts.add(cell, where);
    }
  }

  /** A class is still a class if all its rows happen to be held out. */
  void addHeldOut(Object cell) {
    count(cell, 0);
  }

  void merge(LabelSurvey later) {
    later.counts.forEach((key, rows) -> count(requireNonNull(later.spellings.get(key)), rows));
    moments.merge(later.moments);
    texts.merge(later.texts);
    whole &= later.whole;
  }

  private void count(Object cell, long rows) {
    if (counts.size() <= LabelProfile.MAX_CLASSES) {
      String key = Cells.key(cell);
      counts.merge(key, rows, Long::sum);
      spellings.computeIfAbsent(key, unused -> Cells.text(cell));
    }
  }

  LabelProfile profile() {
    if ((counts.size() > Strays.FEW_VALUES || !whole)
        && texts.areFaults(moments.count(), counts.size())) {
      throw texts.error(name, Cells::whyNoNumber);
    }
    boolean numeric = texts.count() == 0;
    Comparator<String> order =
        Comparator.<String>comparingDouble(key -> numeric ? Cells.number(key.replace(',', '.')) : 0)
            .thenComparing(String.CASE_INSENSITIVE_ORDER)
            .thenComparing(Comparator.naturalOrder());
    List<String> keys = counts.keySet().stream().sorted(order).toList();
    return new LabelProfile(
        name,
        keys.stream().map(spellings::get).toList(),
        keys.stream().map(counts::get).toList(),
        numeric,
        numeric && whole,
        moments.scale());
  }
}
