package dev.lockstep.model.internal.cells;

import dev.lockstep.internal.Setting;
import dev.lockstep.internal.Spelling;
import java.time.DateTimeException;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.OffsetDateTime;
import java.time.OffsetTime;
import java.time.ZoneOffset;
import java.time.ZonedDateTime;
import java.time.temporal.ChronoField;
import java.time.temporal.TemporalAccessor;
import org.jspecify.annotations.Nullable;

/** Reads dates and times as people write them. */
public final class Dates {
  /** Which of day and month comes first, where the year comes last. */
  public enum Order {
    UNKNOWN,
    DAY_FIRST,
    MONTH_FIRST;

    public static Order read(Setting setting) {
      return setting.choice(Order.class, UNKNOWN);
    }
  }

  /** A cell in both orders of day and month. Each is null if it is no date in that order. */
  public record Readings(@Nullable LocalDateTime dayFirst, @Nullable LocalDateTime monthFirst) {
    /** With no order, null also if the two differ. */
    public @Nullable LocalDateTime in(Order order) {
      if (order != Order.UNKNOWN) {
        return order == Order.DAY_FIRST ? dayFirst : monthFirst;
      }
      return dayFirst == null
          ? monthFirst
          : monthFirst == null || monthFirst.equals(dayFirst) ? dayFirst : null;
    }
  }

  private static final int LAST_YEAR = 9999;

  private Dates() {}

  /**
   * The time as it is written, whatever its zone. Null if the cell is no date in that order; with
   * no order, also if the two would differ.
   */
  public static @Nullable LocalDateTime read(Object cell, Order order) {
    return readings(cell).in(order);
  }

  /** As {@link #read} in both orders, for the cost of one. */
  public static Readings readings(Object given) {
    Object cell = SqlTime.unwrap(given);
    LocalDateTime time;
    if (cell instanceof Timestamp stamp) {
      time = LocalDateTime.ofInstant(stamp.instant(), stamp.shownIn());
    } else if (cell instanceof Instant instant) {
      time = LocalDateTime.ofInstant(instant, ZoneOffset.UTC);
    } else if (cell instanceof ZonedDateTime zoned) {
      time = zoned.toLocalDateTime();
    } else if (cell instanceof LocalDate date) {
      time = likeItsText(date.atStartOfDay());
    } else if (cell instanceof LocalDateTime || cell instanceof OffsetDateTime) {
      time = likeItsText(LocalDateTime.from((TemporalAccessor) cell));
    } else {
      return DateText.parse(Cells.text(cell)).readings();
    }
    return new Readings(time, time);
  }

  /** Null unless the cell is an instant, or a time that is written with its offset. */
  public static @Nullable Instant instant(Object given, Order order) {
    Object cell = SqlTime.unwrap(given);
    if (cell instanceof Timestamp time) {
      return time.instant();
    } else if (cell instanceof java.sql.Timestamp time) {
      return time.toInstant();
    } else if (cell instanceof TemporalAccessor time) {
      return time.isSupported(ChronoField.INSTANT_SECONDS) ? Instant.from(time) : null;
    }
    DateText text = DateText.parse(Cells.text(cell));
    String offset = text.offset();
    LocalDateTime time = offset.isEmpty() ? null : text.readings().in(order);
    try {
      return time == null
          ? null
          : time.toInstant(offset.equals("UTC") ? ZoneOffset.UTC : ZoneOffset.of(offset));
    } catch (DateTimeException noOffset) {
      return null;
    }
  }

  /** In whole seconds and as it is written. Null unless the cell is a time with no date. */
  public static @Nullable LocalTime timeOfDay(Object given) {
    Object cell = SqlTime.unwrap(given);
    if (cell instanceof LocalTime || cell instanceof OffsetTime) {
      return LocalTime.from((TemporalAccessor) cell).withNano(0);
    }
    return cell instanceof TemporalAccessor || cell instanceof Timestamp
        ? null
        : DateText.timeOfDay(Cells.text(cell));
  }

  public static double seconds(LocalDateTime time) {
    return (double) time.toEpochSecond(ZoneOffset.UTC);
  }

  public static String whyNoDate(Object cell) {
    boolean either = read(cell, Order.DAY_FIRST) != null && read(cell, Order.MONTH_FIRST) != null;
    return Spelling.quote(Cells.text(cell))
        + (either
            ? " could have the day or the month first. Give the column {type: date, order: day_first} or month_first."
            : " is not a date like the column's others.");
  }

  public static String whyNoTime(Object cell) {
    return Spelling.quote(Cells.text(cell)) + " is not a time of day, such as 13:45 or 1:45:10 PM.";
  }

  /** A typed date means what its text would: it has whole seconds, and a year of four digits. */
  private static @Nullable LocalDateTime likeItsText(LocalDateTime time) {
    return time.getYear() < 0 || time.getYear() > LAST_YEAR ? null : time.withNano(0);
  }
}
