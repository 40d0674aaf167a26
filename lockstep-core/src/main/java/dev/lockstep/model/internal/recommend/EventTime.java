package dev.lockstep.model.internal.recommend;

import dev.lockstep.internal.Spelling;
import dev.lockstep.model.internal.cells.BadCell;
import dev.lockstep.model.internal.cells.Cells;
import dev.lockstep.model.internal.cells.Dates;
import java.time.Instant;
import java.time.LocalDateTime;
import java.util.Objects;
import java.util.function.Supplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.commons.lang3.StringUtils;
import org.apache.commons.lang3.math.NumberUtils;

/**
 * When an event happened, for putting a user's in order.
 *
 * @param coarse a number, or the seconds of a date
 * @param fine what a double cannot hold of it
 */
public record EventTime(double coarse, long fine, boolean dated) implements Comparable<EventTime> {
  private static final Pattern FRACTION = Pattern.compile(":\\d\\d[.,](\\d{1,9})");

  /** {@code order} is asked only about a date whose day and month could be swapped. */
  public static EventTime read(String column, Object cell, Supplier<Dates.Order> order) {
    double number = Cells.exactNumber(cell);
    if (Double.isFinite(number)) {
      return new EventTime(
          number + 0.0,
          Math.abs(number) < 1L << 53 ? 0 : NumberUtils.toLong(Cells.text(cell)),
          false);
    }
    Dates.Readings both = Dates.readings(cell);
    Dates.Order own =
        Objects.equals(both.dayFirst(), both.monthFirst()) ? Dates.Order.UNKNOWN : order.get();
    LocalDateTime written = both.in(own);
    if (written == null) {
      boolean either = both.dayFirst() != null && both.monthFirst() != null;
      throw new BadCell(
          column,
          Spelling.quote(Cells.text(cell))
              + (either
                  ? " could have the day or the month first. Set data.order to day_first or month_first."
                  : both.in(Dates.Order.UNKNOWN) != null
                      ? " has its day and month in the other order than the job's dates. Set data.order for this table, or give its times as timestamps."
                      : " is neither a number nor a date like the column's others"));
    }
    Instant instant = Dates.instant(cell, own);
    Matcher fraction = FRACTION.matcher(cell.toString());
    long nanos =
        fraction.find() ? Long.parseLong(StringUtils.rightPad(fraction.group(1), 9, '0')) : 0;
    return instant == null
        ? new EventTime(Dates.seconds(written), nanos, true)
        : new EventTime(
            (double) instant.getEpochSecond(),
            instant.getNano() > 0 ? instant.getNano() : nanos,
            true);
  }

  @Override
  public int compareTo(EventTime other) {
    int first = Double.compare(coarse, other.coarse);
    return first != 0 ? first : Long.compare(fine, other.fine);
  }
}
