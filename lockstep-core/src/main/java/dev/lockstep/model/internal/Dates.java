package dev.lockstep.model.internal;

import dev.lockstep.internal.Setting;
import dev.lockstep.internal.Spelling;
import java.time.DateTimeException;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.Month;
import java.time.ZoneOffset;
import java.time.temporal.ChronoField;
import java.time.temporal.Temporal;
import java.time.temporal.TemporalAccessor;
import java.util.Arrays;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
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

  private static final String TIME =
      "(?:[T ,]+(\\d{1,2}):(\\d{2})(?::(\\d{2})(?:[.,]\\d+)?)? ?([AaPp][Mm])? ?(Z|UTC|[-+]\\d{2}(?::?\\d{2})?)?)?";
  private static final Pattern DATE =
      Pattern.compile(
          "(\\d{1,4}|[A-Za-z]{3,9})([-/. ]) ?(\\d{1,2}|[A-Za-z]{3,9})(?:\\2 ?|, )(\\d{1,4})"
              + TIME);

  private Dates() {}

  /**
   * The time as it is written, whatever its zone. Null if the cell is no date in that order; with
   * no order, also if the two would differ.
   */
  public static @Nullable LocalDateTime read(Object cell, Order order) {
    if (cell instanceof Timestamp time) {
      return LocalDateTime.ofInstant(time.instant(), time.shownIn());
    } else if (cell instanceof Instant || cell instanceof java.time.ZonedDateTime) {
      return cell instanceof Instant instant
          ? LocalDateTime.ofInstant(instant, ZoneOffset.UTC)
          : LocalDateTime.from((Temporal) cell);
    }
    String text = Cells.text(cell);
    Matcher parts = text.length() < 6 || text.length() > 48 ? null : DATE.matcher(text);
    if (parts == null || !parts.matches()) {
      return null;
    } else if (order != Order.UNKNOWN) {
      return build(parts, order);
    }
    LocalDateTime dayFirst = build(parts, Order.DAY_FIRST);
    LocalDateTime monthFirst = build(parts, Order.MONTH_FIRST);
    return dayFirst == null
        ? monthFirst
        : monthFirst == null || monthFirst.equals(dayFirst) ? dayFirst : null;
  }

  /** Null unless the cell is an instant, or a time that is written with its offset. */
  public static @Nullable Instant instant(Object cell, Order order) {
    if (cell instanceof Timestamp time) {
      return time.instant();
    } else if (cell instanceof java.sql.Timestamp time) {
      return time.toInstant();
    } else if (cell instanceof TemporalAccessor time) {
      return time.isSupported(ChronoField.INSTANT_SECONDS) ? Instant.from(time) : null;
    }
    String text = Cells.text(cell);
    Matcher parts = text.length() > 48 ? null : DATE.matcher(text);
    String offset = parts != null && parts.matches() ? parts.group(9) : null;
    LocalDateTime time = offset == null ? null : read(text, order);
    try {
      return offset == null || time == null
          ? null
          : time.toInstant(offset.equals("UTC") ? ZoneOffset.UTC : ZoneOffset.of(offset));
    } catch (DateTimeException noOffset) {
      return null;
    }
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

  private static @Nullable LocalDateTime build(Matcher parts, Order order) {
    String first = parts.group(1);
    String second = parts.group(3);
    String third = parts.group(4);
    boolean dotted = parts.group(2).equals(".");
    try {
      if (first.length() == 4 && !isWord(first)) {
        return time(parts)
            .atDate(LocalDate.of(Integer.parseInt(first), month(second), Integer.parseInt(third)));
      }
      // Versions such as 1.2.10 are no dates, and dots always have the day first.
      if (third.length() != 4
          && (third.length() != 2 || (dotted && first.length() + second.length() < 4))) {
        return null;
      }
      int year =
          Integer.parseInt(third)
              + (third.length() == 4 ? 0 : Integer.parseInt(third) < 69 ? 2000 : 1900);
      boolean dayFirst = isWord(second) || (!isWord(first) && (dotted || order == Order.DAY_FIRST));
      return time(parts)
          .atDate(
              LocalDate.of(
                  year,
                  month(dayFirst ? second : first),
                  Integer.parseInt(dayFirst ? first : second)));
    } catch (DateTimeException | NumberFormatException e) {
      return null;
    }
  }

  private static LocalTime time(Matcher parts) {
    if (parts.group(5) == null) {
      return LocalTime.MIDNIGHT;
    }
    int hour = Integer.parseInt(parts.group(5));
    if (parts.group(8) != null) {
      hour = hour % 12 + (parts.group(8).equalsIgnoreCase("pm") ? 12 : 0);
    }
    return LocalTime.of(
        hour,
        Integer.parseInt(parts.group(6)),
        parts.group(7) == null ? 0 : Integer.parseInt(parts.group(7)));
  }

  private static int month(String text) {
    if (!isWord(text)) {
      return Integer.parseInt(text);
    }
    String upper = text.toUpperCase(Locale.ROOT);
    return Arrays.stream(Month.values())
        .filter(month -> month.name().startsWith(upper))
        .mapToInt(Month::getValue)
        .findFirst()
        .orElse(0);
  }

  private static boolean isWord(String text) {
    return Character.isLetter(text.charAt(0));
  }
}
