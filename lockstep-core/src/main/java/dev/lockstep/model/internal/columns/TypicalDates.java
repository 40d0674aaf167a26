package dev.lockstep.model.internal.columns;

import dev.lockstep.model.internal.cells.Dates;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.ZoneOffset;
import java.util.List;
import java.util.stream.IntStream;

/**
 * Dates that stand for a column's: spread evenly over its period and, where that is long enough,
 * over the year, the week and the day. No one date would do, since no weekday is the mean one. Nor
 * would a missing date, which the model may never have seen.
 */
final class TypicalDates {
  private static final int COUNT = 7;
  private static final double DAY = 86_400;

  /** The years that a cell may have, less those that a shift could leave. */
  private static final Range CALENDAR =
      new Range(
          Dates.seconds(LocalDateTime.of(1, 1, 1, 0, 0)),
          Dates.seconds(LocalDateTime.of(9998, 1, 1, 0, 0)));

  private TypicalDates() {}

  /** The arguments are those of a {@link DateColumn}. */
  static List<TypicalValue> of(Scale scale, Range range, Range clock) {
    // An even spread of this length has the column's deviation.
    double period = Math.sqrt(12) * scale.deviation();
    return IntStream.range(0, COUNT)
        .mapToObj(
            i -> {
              double seconds = range.clamp(scale.mean() + period * (share(i) - 0.5));
              // Each multiple takes the shares in another order.
              double ofDay =
                  clock.equals(Range.ALL) ? 0 : clock.least() + clock.length() * share(3 * i);
              return day(seconds, period, i).atStartOfDay().plusSeconds((long) ofDay);
            })
        .map(time -> new TypicalValue(time, 1))
        .toList();
  }

  private static LocalDate day(double seconds, double period, int index) {
    LocalDate day =
        LocalDateTime.ofEpochSecond((long) CALENDAR.clamp(seconds), 0, ZoneOffset.UTC)
            .toLocalDate();
    if (period > 2 * 365 * DAY) {
      day = day.withDayOfYear(1 + (int) (365 * share(2 * index)));
    }
    // To the nearest day with this index in the week.
    int shift = Math.floorMod(index - day.getDayOfWeek().getValue() + 3, COUNT) - 3;
    return period > 14 * DAY ? day.plusDays(shift) : day;
  }

  /** The middle of one of the equal parts of 0 to 1. */
  private static double share(int part) {
    return (part % COUNT + 0.5) / COUNT;
  }
}
