package dev.lockstep.files.internal.text;

import dev.lockstep.model.internal.cells.Cells;
import dev.lockstep.model.internal.cells.Dictionary;
import dev.lockstep.model.internal.cells.RowLocations;
import dev.lockstep.model.internal.cells.Values;
import java.util.Collection;
import java.util.Comparator;
import java.util.function.BinaryOperator;
import org.jspecify.annotations.Nullable;

/** What some values of one column show about its decimal mark. */
final class MarkEvidence {
  /** A value that the mark decides. */
  record Ambiguous(long line, String text) {}

  private static final int THOUSANDTHS = Values.written(3);
  private static final BinaryOperator<Ambiguous> EARLIER =
      BinaryOperator.minBy(Comparator.comparingLong(Ambiguous::line));

  /** A value can only have a decimal point, such as {@code 2.5} or {@code 1,234,567}. */
  boolean point;

  boolean comma;

  /** A value has points between its thousands, such as {@code 1.234,5}. */
  boolean groupingPoint;

  /** A value has digits and is no number, so the others may be codes or lists too. */
  boolean codes;

  /** A text is a number that {@link Cells} would not read. */
  boolean hasNumerals;

  /** The first like {@code 1.234}. */
  @Nullable Ambiguous withPoint;

  /** The first like {@code 1,234}. */
  @Nullable Ambiguous withComma;

  /** Whether a row is a plain decimal like {@code 1.234}. */
  static boolean isAmbiguous(Values column, int row) {
    if (column.code(row) != THOUSANDTHS) {
      return false;
    }
    long digits = Math.abs(column.bits(row));
    return digits >= 1000 && digits < 1_000_000;
  }

  static MarkEvidence of(Values column, RowLocations places) {
    return of(column, places, new NumberText[column.dictionary().size()]);
  }

  /** {@code numbers} is filled with the readings of the column's dictionary. */
  static MarkEvidence of(Values column, RowLocations places, @Nullable NumberText[] numbers) {
    MarkEvidence shown = new MarkEvidence();
    boolean ambiguous = shown.addAll(column.dictionary(), numbers);
    if (column.mayHoldNumbers()) {
      shown.addPlainDecimals(column, places);
    }
    for (int row = 0; ambiguous && row < column.size(); row++) {
      NumberText number = column.code(row) < 0 ? null : numbers[column.code(row)];
      if (number != null && number.isAmbiguous()) {
        shown.addAmbiguous(new Ambiguous(places.number(row), String.valueOf(column.cell(row))));
      }
    }
    return shown;
  }

  static MarkEvidence ofAll(Collection<MarkEvidence> columns) {
    MarkEvidence all = new MarkEvidence();
    columns.forEach(all::add);
    return all;
  }

  /**
   * Columns with {@link #codes} count only if no other shows a mark, and then only for a point: a
   * list such as {@code 1,2} must not make thousands of another column's {@code 1.234}.
   */
  static MarkEvidence ofNumbersFirst(Collection<MarkEvidence> columns) {
    MarkEvidence numbers = ofAll(columns.stream().filter(column -> !column.codes).toList());
    if (!numbers.showsAny()) {
      MarkEvidence all = ofAll(columns);
      numbers.point = all.point && !all.comma;
    }
    return numbers;
  }

  /** Notes what a value shows by itself, and returns its reading. */
  @Nullable NumberText add(String text) {
    NumberText number = NumberText.of(text);
    if (number == null) {
      codes = codes || NumberText.hasDigit(text);
    } else if (Double.isNaN(number.withComma())) {
      point = true;
    } else if (Double.isNaN(number.withPoint())) {
      comma = true;
      groupingPoint |= text.indexOf('.') >= 0 && NumberText.isDressed(text);
    }
    return number;
  }

  void add(MarkEvidence other) {
    point |= other.point;
    comma |= other.comma;
    groupingPoint |= other.groupingPoint;
    codes |= other.codes;
    if (other.withPoint != null) {
      addAmbiguous(other.withPoint);
    }
    if (other.withComma != null) {
      addAmbiguous(other.withComma);
    }
  }

  boolean showsAny() {
    return point || comma;
  }

  boolean showsOne() {
    return point != comma;
  }

  /** Whether any is ambiguous. */
  private boolean addAll(Dictionary texts, @Nullable NumberText[] numbers) {
    boolean ambiguous = false;
    for (int code = 0; code < numbers.length; code++) {
      String text = (String) texts.get(code);
      NumberText number = add(text);
      if (number != null) {
        numbers[code] = number;
        ambiguous |= number.isAmbiguous();
        hasNumerals = hasNumerals || Double.isNaN(Cells.number(text));
      }
    }
    return ambiguous;
  }

  private void addPlainDecimals(Values column, RowLocations places) {
    for (int row = 0; row < column.size() && !(point && withPoint != null); row++) {
      if (!isAmbiguous(column, row)) {
        point |= column.code(row) < Values.written(0);
      } else if (withPoint == null) {
        withPoint = new Ambiguous(places.number(row), String.valueOf(column.cell(row)));
      }
    }
  }

  private void addAmbiguous(Ambiguous value) {
    if (value.text().indexOf(',') >= 0) {
      withComma = withComma == null ? value : EARLIER.apply(withComma, value);
    } else {
      withPoint = withPoint == null ? value : EARLIER.apply(withPoint, value);
    }
  }
}
