package dev.lockstep.jobs.internal.survey;

import static java.util.Objects.requireNonNull;

import dev.lockstep.jobs.internal.table.FittingRules;
import dev.lockstep.model.internal.cells.Cells;
import dev.lockstep.model.internal.cells.Dates;
import dev.lockstep.model.internal.cells.Dictionary;
import dev.lockstep.model.internal.cells.NGrams;
import dev.lockstep.model.internal.cells.Numeral;
import dev.lockstep.model.internal.cells.Values;
import dev.lockstep.model.internal.columns.ColumnType;
import java.io.Serializable;
import java.time.LocalTime;
import java.util.List;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Sorts the cells of a column whose kind is open into numbers, dates, lists and text, hands each to
 * the survey of its sort, and infers the kind from their counts.
 */
final class KindSurvey implements Serializable {
  private static final long serialVersionUID = 1;
  private static final Pattern HEX = Pattern.compile("[0-9a-fA-F]{8,}");
  private static final double LEAST_LONG_ID = 1e15;

  /** Of a sentence. */
  private static final int LEAST_WORDS = 3;

  /** So many distinct ones are always a category. */
  private static final int FEWEST_PHRASES = 10;

  /** A column's kind, with what to tell the user, which may be nothing. */
  record Inferred(ColumnType kind, String warning) {}

  final NumberSurvey numbers;
  final DateSurvey dates;
  final ListSurvey lists;
  final PictureSurvey pictures = new PictureSurvey();

  /** Of the training rows' times of day, in seconds. */
  final RangeSurvey clock = new RangeSurvey();

  /** Of the cells that are neither numbers nor lists. */
  final ValueCounts tally;

  private final String name;
  private final String separator;
  private final FittingRules rules;
  private final AtypicalCells texts = new AtypicalCells();
  private final AtypicalCells ambiguous = new AtypicalCells();
  private boolean writtenLikeId;
  private boolean textsAreHex = true;
  private long separated;
  private long sentences;
  private long times;
  private long infinities;

  KindSurvey(String name, ColumnSpec spec, ColumnSurvey.Budget budget, FittingRules rules) {
    this.rules = rules;
    this.name = name;
    separator = spec.separator();
    numbers = new NumberSurvey(budget.rows(), spec.kind() == ColumnType.NUMERIC, rules);
    dates = new DateSurvey(spec.order(), rules);
    lists = new ListSurvey(name, spec, budget.values(), rules);
    tally = new ValueCounts(budget.values());
  }

  void merge(KindSurvey other) {
    numbers.merge(other.numbers);
    dates.merge(other.dates);
    lists.merge(other.lists);
    pictures.merge(other.pictures);
    clock.merge(other.clock);
    tally.merge(other.tally);
    texts.merge(other.texts);
    ambiguous.merge(other.ambiguous);
    writtenLikeId |= other.writtenLikeId;
    textsAreHex &= other.textsAreHex;
    separated += other.separated;
    sentences += other.sentences;
    times += other.times;
    infinities += other.infinities;
  }

  /** Whether the tally has every row. */
  boolean hasTalliedAll() {
    return numbers.count() + infinities + lists.count() == 0;
  }

  void add(Values values, SurveyedRows rows) {
    Dictionary dictionary = values.dictionary();
    ParsedCell[] known = dictionary.derived(this, () -> new ParsedCell[dictionary.size()]);
    long[] written = {0};
    rows.forEachCell(
        values,
        (cell, occurrence) -> {
          if (cell == null) {
            tally.add("", occurrence);
            return;
          }
          int code = values.code(occurrence.first());
          known[code] = known[code] == null ? parse(cell) : known[code];
          written[0] += Double.isNaN(known[code].number()) ? 0 : 1;
          addCell(cell, known[code], occurrence);
        });
    if (values.mayHoldNumbers() || written[0] > 0) {
      numbers.add(numbersOf(values, known, rows), rows);
    }
  }

  /** NaN for a row that has none. */
  private double[] numbersOf(Values values, ParsedCell[] known, SurveyedRows rows) {
    double[] found = new double[values.size()];
    for (int row = 0; row < found.length; row++) {
      int code = values.code(row);
      if (code >= Values.MISSING) {
        found[row] = code == Values.MISSING ? Double.NaN : known[code].number();
      } else {
        double value = values.number(row);
        found[row] = Math.abs(value) < LEAST_LONG_ID ? value : addHuge(values, row, rows);
      }
    }
    return found;
  }

  private double addHuge(Values values, int row, SurveyedRows rows) {
    ParsedCell parsed = parse(requireNonNull(values.cell(row)));
    rows.visitRow(
        values, row, (cell, occurrence) -> addCell(requireNonNull(cell), parsed, occurrence));
    return parsed.number();
  }

  private void addCell(Object cell, ParsedCell parsed, SurveyedRows.Occurrence occurrence) {
    if (!Double.isNaN(parsed.number())) {
      writtenLikeId = writtenLikeId || isWrittenLikeId(cell, parsed.number());
      return;
    } else if (parsed.elements() != null) {
      lists.add(parsed.elements(), occurrence);
      return;
    } else if (Cells.isInfinite(cell) && !rules.takesInfinitiesForText()) {
      infinities += occurrence.count();
      return;
    }
    tally.add(parsed.key(), occurrence);
    if (cell instanceof Numeral numeral && Double.isNaN(numeral.value())) {
      ambiguous.add(cell, occurrence);
    } else if (!dates.add(cell, occurrence)) {
      texts.add(cell, occurrence);
      pictures.addName(Cells.text(cell), occurrence);
      textsAreHex = textsAreHex && HEX.matcher(parsed.key()).matches();
      separated += parsed.key().contains(separator) ? occurrence.count() : 0;
      sentences += NGrams.words(parsed.key(), LEAST_WORDS) >= LEAST_WORDS ? occurrence.count() : 0;
      times += addTime(cell, occurrence) ? occurrence.count() : 0;
    }
  }

  /** Whether the cell is a time of day. */
  boolean addTime(Object cell, SurveyedRows.Occurrence occurrence) {
    LocalTime time = Dates.timeOfDay(cell);
    if (time != null && occurrence.training() > 0) {
      clock.add(time.toSecondOfDay());
    }
    return time != null;
  }

  /** Lists stand for {@code TENSOR} here, whether or not they turn out to be one. */
  Inferred infer() {
    long plain = numbers.count() + ambiguous.count();
    long all = plain + dates.count() + texts.count() + lists.count();
    if (all == 0) {
      return new Inferred(ColumnType.IGNORE, "has no values, and is left out");
    } else if (lists.count() * 2 > all) {
      return new Inferred(ColumnType.TENSOR, "");
    } else if (namesPictures() && pictures.anyExists()) {
      return new Inferred(ColumnType.IMAGE, "");
    } else if (separated * 10 > all) {
      return new Inferred(ColumnType.MULTI_CATEGORY, "");
    } else if (dates.count() > plain && dates.count() > texts.count()) {
      // The encoder names any cell that is no date.
      return new Inferred(ColumnType.DATE, "");
    } else if (times == all && rules.infersNewerKinds()) {
      return new Inferred(ColumnType.TIME, "");
    } else if (isProse(all) && rules.infersNewerKinds()) {
      return new Inferred(ColumnType.TEXT, "");
    } else if (writtenLikeId || (texts.count() > 0 && textsAreHex)) {
      return new Inferred(ColumnType.CATEGORY, "");
    } else if (texts.areFaults(plain, numbers.distinct() + tally.distinct())) {
      String advice = " If the column is no quantity, make it a category under data.columns.";
      throw texts.error(name, cell -> Cells.whyNoNumber(cell) + advice);
    } else if (texts.count() > 0) {
      return new Inferred(
          ColumnType.CATEGORY,
          plain * 4 > all ? "mixes numbers and text, and is read as a category" : "");
    } else if (ambiguous.count() > 0) {
      throw ambiguous.error(name, Cells::whyNoNumber);
    }
    return inferOfNumbers();
  }

  boolean namesPictures() {
    return pictures.namesMostOf(numbers.count() + dates.count() + texts.count() + lists.count())
        && rules.infersNewerKinds();
  }

  /** A few phrases that recur, as in a survey's answers, are a category. */
  private boolean isProse(long all) {
    return 2 * sentences > all && tally.distinct() > Math.max(FEWEST_PHRASES, all / 5);
  }

  private Inferred inferOfNumbers() {
    if (numbers.isWhole() && ColumnSpec.isNamedLikeId(name)) {
      return new Inferred(
          ColumnType.CATEGORY, "has integers that look like ids, and is read as a category");
    } else if (!numbers.isWhole() || !numbers.isAllUnique()) {
      return new Inferred(ColumnType.NUMERIC, "");
    }
    return new Inferred(
        ColumnType.NUMERIC,
        numbers.isDense()
            ? "is all unique, like a row number or an id; ignore it if it is one"
            : "is all unique integers; ignore it if they are ids");
  }

  /**
   * What a cell is, as worked out once for its dictionary.
   *
   * @param number NaN unless it is one that is finite as a float
   * @param key empty for a number or a list
   */
  private record ParsedCell(double number, @Nullable List<?> elements, String key) {}

  private static ParsedCell parse(Object cell) {
    double value = Cells.number(cell);
    if (Float.isFinite((float) value)) {
      return new ParsedCell(value, null, "");
    }
    List<?> elements = Cells.elements(cell);
    return new ParsedCell(Double.NaN, elements, elements == null ? Cells.key(cell) : "");
  }

  /** Leading zeros, or more digits than a quantity has. */
  static boolean isWrittenLikeId(Object cell, double value) {
    if (Math.abs(value) >= LEAST_LONG_ID) {
      return !(cell instanceof Double || cell instanceof Float)
          && Cells.text(cell).matches("-?\\d+");
    }
    String text = cell instanceof String written ? Cells.strip(written) : "";
    return text.length() > 1
        && text.charAt(0) == '0'
        && Character.isDigit(text.charAt(1))
        && text.indexOf('.') < 0;
  }
}
