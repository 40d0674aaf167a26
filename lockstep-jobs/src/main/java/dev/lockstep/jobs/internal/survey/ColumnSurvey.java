package dev.lockstep.jobs.internal.survey;

import dev.lockstep.jobs.internal.table.FittingRules;
import dev.lockstep.model.internal.cells.BadCell;
import dev.lockstep.model.internal.cells.Cells;
import dev.lockstep.model.internal.cells.Dates;
import dev.lockstep.model.internal.cells.NumericCells;
import dev.lockstep.model.internal.cells.Values;
import dev.lockstep.model.internal.columns.CategoryColumn;
import dev.lockstep.model.internal.columns.Column;
import dev.lockstep.model.internal.columns.ColumnType;
import dev.lockstep.model.internal.columns.Features;
import dev.lockstep.model.internal.columns.NumericColumn;
import dev.lockstep.model.internal.columns.TimeColumn;
import dev.lockstep.model.internal.columns.Vocabulary;
import java.io.Serializable;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Looks at all of one column's values, and only then decides its kind and fits it. The kind follows
 * from all rows, and what is fitted from the training rows, in whatever order they come.
 */
final class ColumnSurvey implements Serializable {
  private static final long serialVersionUID = 1;

  /**
   * The outcome for a column.
   *
   * @param column null if it is left out
   * @param warning empty if there is none
   */
  record Finding(@Nullable Column column, String warning, boolean lacksRareValues) {}

  /**
   * How much a survey may hold.
   *
   * @param values the distinct ones that it counts
   * @param rows those that it takes quantiles from
   */
  record Budget(int values, int rows) implements Serializable {}

  final String name;
  private final ColumnSpec spec;
  private final FittingRules rules;
  private final Budget budget;
  private final boolean unasked;
  private final KindSurvey cells;
  private final NGramSurvey grams;

  /** What the pass that chose the kind has to tell the user. Null unless this is a second pass. */
  private @Nullable String earlierWarning;

  /** Whether a second pass has so far met only numbers that could be quantities. */
  private boolean amongLeadingNumbers;

  /** {@code unasked} is whether the kind in {@code spec} is not the user's choice. */
  ColumnSurvey(String name, ColumnSpec spec, boolean unasked, Budget budget, FittingRules rules) {
    this.name = name;
    this.spec = spec;
    this.unasked = unasked;
    this.budget = budget;
    this.rules = rules;
    cells = new KindSurvey(name, spec, budget, rules);
    grams = new NGramSurvey(spec);
  }

  synchronized void add(Values values, SurveyedRows rows) {
    if (!spec.needsValues()) {
      return;
    }
    switch (spec.kind()) {
      case AUTO -> cells.add(values, rows);
      case NUMERIC -> cells.numbers.add(NumericCells.of(name, values), rows);
      default -> rows.forEachCell(values.coded(), this::addKnown);
    }
  }

  void merge(ColumnSurvey other) {
    cells.merge(other.cells);
    grams.merge(other.grams);
  }

  /**
   * A survey for a second pass, if the column has turned out to be of a kind whose values this one
   * has not all counted. Counting every number as text in case it is a code, and taking its
   * logarithm in case the column has a long tail, would cost far more.
   */
  Optional<ColumnSurvey> recount() {
    KindSurvey.Inferred inferred = inferred();

    boolean lacking =
        switch (inferred.kind()) {
          case NUMERIC -> cells.numbers.lacksLogarithms();
          case CATEGORY -> !cells.hasTalliedAll();
          case MULTI_CATEGORY, TEXT, IMAGE -> spec.kind() == ColumnType.AUTO;
          case TENSOR -> cells.lists.lacksCounts();
          default -> false;
        };
    if (!lacking) {
      return Optional.empty();
    }
    ColumnType kind =
        inferred.kind() == ColumnType.TENSOR ? ColumnType.MULTI_CATEGORY : inferred.kind();
    ColumnSurvey again = new ColumnSurvey(name, spec.as(kind), true, budget, rules);
    again.earlierWarning = inferred.warning();
    again.amongLeadingNumbers = rules.surveysInOrder() && !ColumnSpec.isNamedLikeId(name);
    return Optional.of(again);
  }

  /** Whether it is neither sentences, nor an id, nor constant. */
  boolean isInformative() {
    return switch (inferred().kind()) {
      case TEXT, IGNORE -> false;
      case NUMERIC ->
          !cells.numbers.isConstant() && !(cells.numbers.isWhole() && cells.numbers.isAllUnique());
      case CATEGORY -> !unasked || !(cells.tally.isAllUnique(rules) || cells.tally.distinct() == 1);
      default -> true;
    };
  }

  /** Empty unless it was inferred to be text. */
  Optional<Profile.Sentences> sentences() {
    if (!isInferredText()) {
      return Optional.empty();
    }
    Finding found = category("", List.of());
    Column column = found.column();
    return Optional.of(
        new Profile.Sentences(
            name, column == null ? null : new Features(List.of(column)), found.lacksRareValues()));
  }

  private boolean isInferredText() {
    return unasked && spec.kind() == ColumnType.TEXT;
  }

  /**
   * {@code table} has the surveys of all columns, since a category's sequences add to its values.
   */
  Finding fit(List<ColumnSurvey> table) {
    KindSurvey.Inferred inferred = inferred();
    return switch (inferred.kind()) {
      case NUMERIC ->
          new Finding(
              cells.numbers.fit(name, spec.log()),
              cells.numbers.isConstant() ? "is constant" : inferred.warning(),
              false);
      case CATEGORY ->
          cells.namesPictures()
              ? unfound(category("", table))
              : category(inferred.warning(), table);
      case TENSOR, MULTI_CATEGORY, SEQUENCE -> new Finding(cells.lists.fit(), "", false);
      case TEXT -> new Finding(grams.fit(name), "", false);
      case IMAGE -> new Finding(cells.pictures.fit(name, spec.image()), "", false);
      case DATE -> new Finding(cells.dates.fit(name), "", false);

      case TIME -> new Finding(new TimeColumn(name, cells.clock.range(rules)), "", false);
      case AUTO, IGNORE -> new Finding(null, inferred.warning(), false);
    };
  }

  private static Finding unfound(Finding names) {
    String warning =
        "names pictures, but none lies at such a path from the table's own folder, so it is "
            + (names.column() == null ? "left out" : "read as a category");
    return new Finding(names.column(), warning, names.lacksRareValues());
  }

  /** Whether files beside the table have had a say in it. */
  boolean looksAtFiles() {
    return cells.pictures.looksAtFiles() || (unasked && spec.kind() == ColumnType.IMAGE);
  }

  NumberStatistics statistics(NumericColumn fitted) {
    return cells.numbers.statistics(fitted.log());
  }

  private KindSurvey.Inferred inferred() {
    return spec.kind() == ColumnType.AUTO
        ? cells.infer()
        : new KindSurvey.Inferred(spec.kind(), Objects.requireNonNullElse(earlierWarning, ""));
  }

  private void addKnown(@Nullable Object cell, SurveyedRows.Occurrence occurrence) {
    if (spec.kind() == ColumnType.CATEGORY) {
      cells.tally.add(cell == null ? "" : Cells.key(cell), occurrence);
      if (cell != null && amongLeadingNumbers) {
        limitLeadingNumbers(cell);
      }
    } else if (spec.kind() == ColumnType.TEXT) {
      if (cell != null) {
        grams.add(cell, occurrence);
      }
      if (isInferredText()) {
        cells.tally.add(cell == null ? "" : Cells.key(cell), occurrence);
      }
    } else if (cell != null && spec.kind() == ColumnType.IMAGE) {
      cells.pictures.add(name, cell, occurrence);
    } else if (cell != null && spec.kind() == ColumnType.DATE) {
      if (!cells.dates.add(cell, occurrence)) {
        throw new BadCell(name, Dates.whyNoDate(cell));
      }
    } else if (cell != null && spec.kind() == ColumnType.TIME) {
      if (!cells.addTime(cell, occurrence)) {
        throw new BadCell(name, Dates.whyNoTime(cell));
      }
    } else if (cell != null
        && (earlierWarning == null
            || rules.countsLoneNumbersInBags()
            || Double.isNaN(Cells.number(cell)))) {
      cells.lists.add(cell, occurrence);
    }
  }

  private void limitLeadingNumbers(Object cell) {
    double value = Cells.number(cell);
    amongLeadingNumbers = Float.isFinite((float) value) && !KindSurvey.isWrittenLikeId(cell, value);
    if (amongLeadingNumbers) {
      cells.tally.stopPast(rules.mostLeadingNumbers());
    }
  }

  private Finding category(String remark, List<ColumnSurvey> table) {
    boolean unique = cells.tally.isAllUnique(rules);
    if (unique && unasked) {
      return new Finding(null, "is all unique, like an id, and is left out", false);
    }
    ValueCounts counts =
        cells.tally.plus(
            table.stream()
                .filter(other -> name.equals(other.spec.target()))
                .map(history -> history.cells.lists.tally)
                .toList());
    Vocabulary values = counts.vocabulary(spec);
    boolean constant = spec.needsValues() && cells.tally.distinct() == 1;
    return new Finding(
        new CategoryColumn(
            name, rules.notesFrequentValues() ? values.counted(cells.tally::trainingRows) : values),
        constant ? "is constant" : unique ? "is all unique" : remark,
        counts.lacksRareValues(spec));
  }
}
