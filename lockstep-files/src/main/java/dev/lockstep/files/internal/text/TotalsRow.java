package dev.lockstep.files.internal.text;

import dev.lockstep.model.internal.cells.Cells;
import java.util.DoubleSummaryStatistics;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.IntStream;

/** Recognises the sums that a spreadsheet has below its rows. */
final class TotalsRow {
  private static final Pattern HEADING = Pattern.compile("(?i)(grand )?(totals?|sum):?");
  private static final int LEAST_ROWS = 3;

  /** Cells are shown rounded, and their sum is not of the rounded ones. */
  private static final double ROUNDING = 0.99;

  private TotalsRow() {}

  /**
   * For a file's last record. The word alone could be a name, so all else must be numbers, one of
   * them no smaller than the sum of its column in the sample.
   */
  static boolean is(DelimitedRecords record, Dialect dialect) {
    List<String> fields = record.names();
    if (!HEADING.matcher(fields.get(0)).matches()
        || fields.stream().skip(1).anyMatch(field -> field.chars().anyMatch(Character::isLetter))) {
      return false;
    }
    return IntStream.range(1, fields.size())
        .anyMatch(
            column -> sumsUp(Cells.number(fields.get(column)), column, record.line(), dialect));
  }

  private static boolean sumsUp(double total, int column, long line, Dialect dialect) {
    DoubleSummaryStatistics values =
        dialect.sample().stream()
            .filter(row -> row.text().line() < line && column < row.fields().size())
            .mapToDouble(row -> Cells.number(row.fields().get(column)))
            .filter(value -> Math.abs(value) > 0)
            .summaryStatistics();
    return values.getCount() >= LEAST_ROWS
        && values.getSum() > 2 * Math.abs(values.getMax())
        && total >= ROUNDING * values.getSum();
  }
}
