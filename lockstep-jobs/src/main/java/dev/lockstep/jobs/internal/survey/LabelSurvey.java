package dev.lockstep.jobs.internal.survey;

import dev.lockstep.internal.Require;
import dev.lockstep.internal.Spelling;
import dev.lockstep.jobs.internal.table.FittingRules;
import dev.lockstep.model.internal.cells.BadCell;
import dev.lockstep.model.internal.cells.Cells;
import dev.lockstep.model.internal.cells.Values;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Looks at a label's values. A class is still a class if all its rows happen to be held out. */
final class LabelSurvey implements Serializable {
  private static final long serialVersionUID = 1;

  /** One distinct label, as its earliest row spells it. */
  private record Value(String spelling, long firstRow, long trainingRows) implements Serializable {
    Value plus(Value other) {
      Value earlier = firstRow <= other.firstRow ? this : other;
      return new Value(earlier.spelling, earlier.firstRow, trainingRows + other.trainingRows);
    }
  }

  private final String name;
  private final FittingRules rules;
  private final Map<String, Value> values = new HashMap<>();
  private final Moments moments;
  private final AtypicalCells texts = new AtypicalCells();
  private final LabelWeights weights = new LabelWeights();
  private boolean tooMany;
  private boolean whole = true;
  private long numbers;
  private long present;
  private boolean trains;

  LabelSurvey(String name, FittingRules rules) {
    this.name = name;
    this.rules = rules;
    moments = Moments.under(rules);
  }

  /** Rows that lack the label are passed over. */
  synchronized void add(Values labels, SurveyedRows rows) {
    for (int row = 0; row < labels.size(); row++) {
      if (labels.code(row) != Values.MISSING) {
        present++;
        trains |= rows.trains(row);
      }
    }
    if (!tooMany || rules.surveysInOrder()) {
      rows.forEachCell(labels.coded(), this::addCell);
      return;
    }
    for (int row = 0; row < labels.size(); row++) {
      if (Values.isNumber(labels.code(row))
          && !addNumber(labels.number(row), 1, rows.trains(row) ? 1 : 0)) {
        rows.visitRow(labels, row, this::addCell);
      }
    }
    rows.forEachCell(labels, this::addCell);
  }

  /** After the same rows have been added. */
  synchronized void weigh(Values labels, double[] ofRows, SurveyedRows rows) {
    weights.add(labels, ofRows, rows, !tooMany);
  }

  private void addCell(@Nullable Object cell, SurveyedRows.Occurrence occurrence) {
    if (cell == null) {
      return;
    } else if (!(cell instanceof String) && Cells.elements(cell) != null) {
      throw new BadCell(name, "a label cannot be a list");
    }
    if (!tooMany) {
      count(
          Cells.key(cell),
          new Value(Cells.text(cell), occurrence.rowNumber(), occurrence.training()));
    }
    boolean decides = occurrence.training() > 0 || !rules.surveysInOrder();
    if (decides && !addNumber(Cells.number(cell), occurrence.count(), occurrence.training())) {
      texts.add(cell, occurrence);
    }
  }

  private boolean addNumber(double value, int count, int training) {
    if (!Float.isFinite((float) value)) {
      return false;
    }
    moments.add(value, training);
    whole &= value == Math.rint(value);
    numbers += count;
    return true;
  }

  void merge(LabelSurvey other) {
    tooMany |= other.tooMany;
    other.values.forEach(this::count);
    moments.merge(other.moments);
    weights.merge(other.weights);
    texts.merge(other.texts);
    whole &= other.whole;
    numbers += other.numbers;
    present += other.present;
    trains |= other.trains;
  }

  /** How many rows have it. */
  long present() {
    return present;
  }

  /** For a table that has training rows, which may each have only other labels. */
  void requireTrained(String table) {
    Require.that(
        trains,
        "%s has no training row with the label %s. Remove it from data.label, or add such rows."
            .formatted(table, Spelling.quote(name)));
  }

  private void count(String key, Value value) {
    values.merge(key, value, Value::plus);
    tooMany |= values.size() > LabelProfile.MAX_CLASSES;
  }

  LabelProfile profile() {
    int distinct = tooMany ? LabelProfile.MAX_CLASSES + 1 : values.size();
    if ((distinct > AtypicalCells.FEW_VALUES || !whole) && texts.areFaults(numbers, distinct)) {
      throw texts.error(name, Cells::whyNoNumber);
    }
    boolean numeric = texts.count() == 0;
    record Sorted(double number, String key) {}
    List<Sorted> sorted = new ArrayList<>();
    for (String key : tooMany ? Set.<String>of() : values.keySet()) {
      sorted.add(new Sorted(numeric ? Cells.number(key.replace(',', '.')) : 0, key));
    }
    sorted.sort(
        Comparator.comparingDouble(Sorted::number)
            .thenComparing(Sorted::key, String.CASE_INSENSITIVE_ORDER)
            .thenComparing(Sorted::key));
    List<Value> ordered = sorted.stream().map(Sorted::key).map(values::get).toList();
    return new LabelProfile(
        name,
        ordered.stream().map(Value::spelling).toList(),
        ordered.stream().map(Value::trainingRows).toList(),
        weights.isEmpty()
            ? List.of()
            : sorted.stream().map(Sorted::key).map(weights::shareOf).toList(),
        tooMany,
        numeric,
        numeric && whole,
        weights.isEmpty() ? moments.scale() : weights.scale());
  }
}
