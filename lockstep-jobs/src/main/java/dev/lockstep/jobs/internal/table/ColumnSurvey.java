package dev.lockstep.jobs.internal.table;

import dev.lockstep.model.internal.BadCell;
import dev.lockstep.model.internal.CategoryColumn;
import dev.lockstep.model.internal.Cells;
import dev.lockstep.model.internal.Column;
import dev.lockstep.model.internal.Dates;
import dev.lockstep.model.internal.Numeral;
import java.io.Serializable;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Looks at all of one column's training values, and only then decides its kind and fits it. */
final class ColumnSurvey implements Serializable {
  private static final long serialVersionUID = 1;
  private static final Pattern HEX = Pattern.compile("[0-9a-fA-F]{8,}");

  /** Enough to tell a quantity from a code; counting more of them would only cost time. */
  private static final int NUMBERS_TALLIED = 2000;

  /** After this much other text, a column is not looked at for dates or separators any more. */
  private static final int TEXTS_TRIED = 1000;

  private static final double LEAST_LONG_ID = 1e15;

  /**
   * The outcome for a column.
   *
   * @param column null if it is left out
   * @param warning empty if there is none
   */
  record Finding(@Nullable Column column, String warning, boolean lacksRareValues) {}

  final String name;
  private final ColumnSpec spec;
  private final int limit;
  private final boolean namedLikeId;
  private final boolean unasked;
  private final NumberSurvey numbers = new NumberSurvey();
  private final DateSurvey dates;
  private final ListSurvey lists;

  /** Text as lists, in case it turns out to be like "a|b". */
  private final ListSurvey joined;

  private final Tally tally = new Tally();
  private final Strays texts = new Strays();
  private final Strays ambiguous = new Strays();
  private boolean writtenLikeId;
  private boolean textsAreHex = true;
  private long separated;

  /** {@code limit} is how many distinct values it may count. */
  ColumnSurvey(
      String name, ColumnSpec given, Function<String, ColumnSpec.Kind> declared, int limit) {
    this.name = name;
    unasked = given.kind() == ColumnSpec.Kind.AUTO;
    spec = unasked ? given.as(declared.apply(name)) : given;
    this.limit = limit;
    namedLikeId = ColumnSpec.isNamedLikeId(name);
    dates = new DateSurvey(spec.order());
    lists = new ListSurvey(name, spec);
    joined = new ListSurvey(name, spec);
  }

  void add(@Nullable Object cell, Supplier<String> where) {
    if (!spec.needsValues()) {
      return;
    } else if (cell == null) {
      tally.add("", limit);
      return;
    }
    switch (spec.kind()) {
      case NUMERIC -> numbers.add(Cells.finite(name, cell));
      case CATEGORY -> tally.add(Cells.key(cell), limit);
      case TENSOR, MULTI_CATEGORY -> lists.add(cell, limit);
      case DATE -> {
        if (!dates.add(cell, where)) {
          throw new BadCell(name, Dates.whyNoDate(cell));
        }
      }
      case AUTO, IGNORE -> addUnknown(cell, where);
    }
  }

  void merge(ColumnSurvey later) {
    numbers.merge(later.numbers);
    dates.merge(later.dates);
    lists.merge(later.lists, limit);
    joined.merge(later.joined, limit);
    tally.merge(later.tally, limit);
    texts.merge(later.texts);
    ambiguous.merge(later.ambiguous);
    writtenLikeId |= later.writtenLikeId;
    textsAreHex &= later.textsAreHex;
    separated += later.separated;
  }

  Finding fit() {
    return switch (spec.kind()) {
      case NUMERIC -> numeric("");
      case CATEGORY -> unasked ? unlessUnique("") : category("");
      case TENSOR, MULTI_CATEGORY -> new Finding(lists.fit(), "", false);
      case DATE -> new Finding(dates.fit(name), "", false);
      case AUTO, IGNORE -> infer();
    };
  }

  private void addUnknown(Object cell, Supplier<String> where) {
    double value = Cells.number(cell);
    if (Float.isFinite((float) value)) {
      numbers.add(value);
      writtenLikeId = writtenLikeId || isWrittenLikeId(cell, value);
      if (tally.distinct() != Integer.MAX_VALUE) {
        boolean maybeCategory =
            writtenLikeId || texts.count() > 0 || (namedLikeId && numbers.isWhole());
        tally.add(Cells.key(cell), maybeCategory ? limit : NUMBERS_TALLIED);
      }
      return;
    } else if (Cells.elements(cell) != null
        && (!(cell instanceof String) || texts.count() <= lists.count())) {
      lists.add(cell, limit);
      return;
    }
    String key = Cells.key(cell);
    tally.add(key, limit);
    boolean early = texts.count() < TEXTS_TRIED;
    if (cell instanceof Numeral && Double.isNaN(value)) {
      ambiguous.add(cell, where);
    } else if (!((early || dates.count() > 0) && dates.add(cell, where))) {
      texts.add(cell, where);
      textsAreHex = textsAreHex && HEX.matcher(key).matches();
      separated += key.contains(spec.separator()) ? 1 : 0;
      if (early || separated > 0) {
        joined.add(cell, limit);
      }
    }
  }

  private Finding infer() {
    long plain = numbers.count() + ambiguous.count();
    long all = plain + dates.count() + texts.count() + lists.count();
    if (all == 0) {
      return new Finding(null, "has no values, and is left out", false);
    } else if (lists.count() * 2 > all || separated * 10 > all) {
      return new Finding((lists.count() * 2 > all ? lists : joined).fit(), "", false);
    } else if (dates.count() > plain && dates.count() > texts.count()) {
      // The encoder names any cell that is no date.
      return new Finding(dates.fit(name), "", false);
    } else if (writtenLikeId || (texts.count() > 0 && textsAreHex)) {
      return unlessUnique("");
    } else if (texts.areFaults(plain, tally.distinct())) {
      throw texts.error(
          name,
          cell ->
              Cells.whyNoNumber(cell)
                  + " If the column is no quantity, make it a category under data.columns.");
    } else if (texts.count() > 0) {
      return unlessUnique(
          plain * 4 > all ? "mixes numbers and text, and is read as a category" : "");
    } else if (ambiguous.count() > 0) {
      throw ambiguous.error(name, Cells::whyNoNumber);
    } else if (numbers.isWhole() && (namedLikeId || (tally.isAllUnique() && numbers.isDense()))) {
      return namedLikeId
          ? unlessUnique("has integers that look like ids, and is read as a category")
          : numeric("is all unique, like a row number or an id; ignore it if it is one");
    }
    return numeric(
        numbers.isWhole() && tally.isAllUnique()
            ? "is all unique integers; ignore it if they are ids"
            : "");
  }

  private Finding unlessUnique(String warning) {
    return tally.isAllUnique()
        ? new Finding(null, "is all unique, like an id, and is left out", false)
        : category(warning);
  }

  private Finding category(String warning) {
    boolean constant = spec.needsValues() && tally.distinct() == 1;
    return new Finding(
        new CategoryColumn(name, tally.vocabulary(spec)),
        constant ? "is constant" : tally.isAllUnique() ? "is all unique" : warning,
        tally.lacksRareValues(spec));
  }

  private Finding numeric(String warning) {
    return new Finding(
        numbers.fit(name, spec.log()), numbers.isConstant() ? "is constant" : warning, false);
  }

  /** Leading zeros, or more digits than a quantity has. */
  private static boolean isWrittenLikeId(Object cell, double value) {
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
