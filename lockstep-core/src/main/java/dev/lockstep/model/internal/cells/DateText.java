package dev.lockstep.model.internal.cells;

import static java.time.format.SignStyle.NOT_NEGATIVE;
import static java.time.temporal.ChronoField.AMPM_OF_DAY;
import static java.time.temporal.ChronoField.DAY_OF_MONTH;
import static java.time.temporal.ChronoField.HOUR_OF_DAY;
import static java.time.temporal.ChronoField.MINUTE_OF_HOUR;
import static java.time.temporal.ChronoField.MONTH_OF_YEAR;
import static java.time.temporal.ChronoField.SECOND_OF_MINUTE;
import static java.time.temporal.ChronoField.YEAR;

import java.text.ParsePosition;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.Month;
import java.time.Year;
import java.time.format.DateTimeFormatter;
import java.time.format.DateTimeFormatterBuilder;
import java.time.temporal.ChronoField;
import java.time.temporal.TemporalAccessor;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * A date as text, in the spellings that are understood. Formatters parse without resolving, which
 * is the one way in which they reject text without an exception.
 *
 * @param offset from UTC, as written, or empty
 */
record DateText(Dates.Readings readings, String offset) {
  static final DateText NONE = new DateText(new Dates.Readings(null, null), "");

  private static final int SHORTEST = 6;
  private static final int LONGEST = 48;
  private static final String SEPARATORS = "-/. ";
  private static final Pattern OFFSET = Pattern.compile("Z|UTC|[-+]\\d{2}(?::?\\d{2})?");

  /** {@link #NONE} for text that is no date. */
  static DateText parse(String text) {
    int mark = text.length() < SHORTEST || text.length() > LONGEST ? -1 : firstSeparator(text);
    if (mark < 0) {
      return NONE;
    }
    List<List<Layout>> layouts =
        !isDigit(text.charAt(0))
            ? Layout.NAME_FIRST
            : mark == 4 ? Layout.YEAR_FIRST : Layout.NUMBER_FIRST;
    for (Layout layout : layouts.get(SEPARATORS.indexOf(text.charAt(mark)))) {
      ParsePosition at = new ParsePosition(0);
      TemporalAccessor date = layout.format().parseUnresolved(text, at);
      if (date != null) {
        return layout.likeVersion() && digitsBefore(at.getIndex(), text) < 6
            ? NONE
            : withTime(date, layout, text, at.getIndex());
      }
    }
    return NONE;
  }

  /** Null unless the text is a time with no date. */
  static @Nullable LocalTime timeOfDay(String text) {
    boolean likely =
        text.length() >= 4
            && text.length() <= LONGEST
            && (text.charAt(1) == ':' || text.charAt(2) == ':');
    Clock clock = likely ? Clock.parse(text, 0) : null;
    return clock == null ? null : clock.time();
  }

  private static DateText withTime(TemporalAccessor date, Layout layout, String text, int end) {
    int start = end;
    while (start < text.length() && "T ,".indexOf(text.charAt(start)) >= 0) {
      start++;
    }
    Clock clock =
        end == text.length() ? Clock.MIDNIGHT : start == end ? null : Clock.parse(text, start);
    if (clock == null) {
      return NONE;
    }
    int year = (int) date.getLong(YEAR);
    int month = (int) date.getLong(MONTH_OF_YEAR);
    int day = (int) date.getLong(DAY_OF_MONTH);
    LocalDateTime read = on(year, layout.named() ? month % 100 : month, day, clock.time());
    return new DateText(
        new Dates.Readings(read, layout.eitherOrder() ? on(year, day, month, clock.time()) : read),
        clock.offset());
  }

  private static @Nullable LocalDateTime on(int year, int month, int day, LocalTime time) {
    return month >= 1 && month <= 12 && day >= 1 && day <= Month.of(month).length(Year.isLeap(year))
        ? LocalDate.of(year, month, day).atTime(time)
        : null;
  }

  /** Where the first field ends. It is -1 for nearly all text that is no date, and quickly so. */
  private static int firstSeparator(String text) {
    char last = text.charAt(text.length() - 1);
    if (!isDigit(last) && "mMZC".indexOf(last) < 0) {
      return -1;
    }
    boolean number = isDigit(text.charAt(0));
    int mark = 0;
    while (mark < text.length() - 1
        && (number ? isDigit(text.charAt(mark)) : isLetter(text.charAt(mark)))) {
      mark++;
    }
    if ((number ? mark > 4 : mark < 3) || SEPARATORS.indexOf(text.charAt(mark)) < 0) {
      return -1;
    }
    int numbers = number ? 1 : 0;
    for (int i = mark + 1; i < text.length(); i++) {
      if (text.charAt(i) > 'z') {
        return -1;
      }
      numbers += isDigit(text.charAt(i)) && !isDigit(text.charAt(i - 1)) ? 1 : 0;
    }
    return numbers < 2 ? -1 : mark;
  }

  private static long digitsBefore(int end, String text) {
    return text.chars().limit(end).filter(DateText::isDigit).count();
  }

  private static boolean isDigit(int c) {
    return c >= '0' && c <= '9';
  }

  private static boolean isLetter(int c) {
    return (c | ' ') >= 'a' && (c | ' ') <= 'z';
  }

  private static DateTimeFormatter digits(ChronoField field, int fewest, int most) {
    return new DateTimeFormatterBuilder()
        .appendValue(field, fewest, most, NOT_NEGATIVE)
        .toFormatter(Locale.ROOT);
  }

  private static DateTimeFormatter words(ChronoField field, Map<Long, String> byValue) {
    return new DateTimeFormatterBuilder()
        .parseCaseInsensitive()
        .appendText(field, byValue)
        .toFormatter(Locale.ROOT);
  }

  /**
   * One order of year, month and day. The lists are by separator, the likeliest layout first.
   *
   * @param named whether the month is a word
   * @param eitherOrder whether what it reads as the day may be the month
   * @param likeVersion whether it also fits such as 1.2.10, which is no date
   */
  private record Layout(
      DateTimeFormatter format, boolean named, boolean eitherOrder, boolean likeVersion) {
    private static final DateTimeFormatter FULL_YEAR = digits(YEAR, 4, 4);
    private static final DateTimeFormatter SHORT_YEAR =
        new DateTimeFormatterBuilder()
            .appendValueReduced(YEAR, 2, 2, 1969)
            .toFormatter(Locale.ROOT);
    private static final DateTimeFormatter MONTH = digits(MONTH_OF_YEAR, 1, 2);
    private static final DateTimeFormatter NAME = monthNames();

    static final List<List<Layout>> YEAR_FIRST = new ArrayList<>();
    static final List<List<Layout>> NUMBER_FIRST = new ArrayList<>();
    static final List<List<Layout>> NAME_FIRST = new ArrayList<>();

    static {
      for (int i = 0; i < SEPARATORS.length(); i++) {
        addLayouts(SEPARATORS.charAt(i));
      }
    }

    private static void addLayouts(char separator) {
      List<Layout> yearFirst = new ArrayList<>();
      List<Layout> numberFirst = new ArrayList<>();
      List<Layout> nameFirst = new ArrayList<>();
      boolean dots = separator == '.';
      for (boolean comma : new boolean[] {false, true}) {
        for (DateTimeFormatter month : List.of(MONTH, NAME)) {
          boolean named = month == NAME;
          DateTimeFormatter format =
              joined(separator, comma, FULL_YEAR, month, digits(DAY_OF_MONTH, 1, 4));
          yearFirst.add(new Layout(format, named, false, false));
          for (DateTimeFormatter year : List.of(FULL_YEAR, SHORT_YEAR)) {
            format = joined(separator, comma, digits(DAY_OF_MONTH, 1, 3), month, year);
            // Dots always have the day first.
            numberFirst.add(
                new Layout(format, named, !named && !dots, !named && dots && year == SHORT_YEAR));
            if (named) {
              format = joined(separator, comma, NAME, digits(DAY_OF_MONTH, 1, 2), year);
              nameFirst.add(new Layout(format, true, false, false));
            }
          }
        }
      }
      YEAR_FIRST.add(yearFirst);
      NUMBER_FIRST.add(numberFirst);
      NAME_FIRST.add(nameFirst);
    }

    /** A space may follow each separator, and the second may be a comma. */
    private static DateTimeFormatter joined(
        char separator,
        boolean comma,
        DateTimeFormatter first,
        DateTimeFormatter second,
        DateTimeFormatter third) {
      DateTimeFormatterBuilder format =
          new DateTimeFormatterBuilder()
              .append(first)
              .appendLiteral(separator)
              .appendPattern("[ ]")
              .append(second);
      return (comma
              ? format.appendLiteral(", ")
              : format.appendLiteral(separator).appendPattern("[ ]"))
          .append(third)
          .toFormatter(Locale.ROOT);
    }

    /** A value has one name, so a month cut to n letters has its number plus 100 n. */
    private static DateTimeFormatter monthNames() {
      Map<Long, String> names = new HashMap<>();
      for (Month month : Month.values()) {
        for (int letters = 3; letters <= month.name().length(); letters++) {
          names.put(100L * letters + month.getValue(), month.name().substring(0, letters));
        }
      }
      return words(MONTH_OF_YEAR, names);
    }
  }

  /** A time of day in whole seconds, and the offset that follows it. */
  private record Clock(LocalTime time, String offset) {
    static final Clock MIDNIGHT = new Clock(LocalTime.MIDNIGHT, "");

    private static final DateTimeFormatter TIME =
        new DateTimeFormatterBuilder()
            .append(digits(HOUR_OF_DAY, 1, 2))
            .appendPattern(":mm[:ss]")
            .toFormatter(Locale.ROOT);
    private static final DateTimeFormatter HALF_OF_DAY =
        new DateTimeFormatterBuilder()
            .appendPattern("[ ]")
            .appendOptional(words(AMPM_OF_DAY, Map.of(0L, "AM", 1L, "PM")))
            .appendPattern("[ ]")
            .toFormatter(Locale.ROOT);

    /** Null unless all of the text from {@code start} on is a time. */
    static @Nullable Clock parse(String text, int start) {
      ParsePosition at = new ParsePosition(start);
      TemporalAccessor fields = TIME.parseUnresolved(text, at);
      if (fields == null) {
        return null;
      }
      long hour = fields.getLong(HOUR_OF_DAY);
      long minute = fields.getLong(MINUTE_OF_HOUR);
      long second = 0;
      if (fields.isSupported(SECOND_OF_MINUTE)) {
        second = fields.getLong(SECOND_OF_MINUTE);
        at.setIndex(afterFraction(text, at.getIndex()));
      }
      if (at.getIndex() < text.length() && "Z+-".indexOf(text.charAt(at.getIndex())) < 0) {
        TemporalAccessor half = HALF_OF_DAY.parseUnresolved(text, at);
        if (half != null && half.isSupported(AMPM_OF_DAY)) {
          hour = hour % 12 + 12 * half.getLong(AMPM_OF_DAY);
        }
      }
      // Hourly tables end their day at 24:00. After a date, that would be the next date.
      hour = start == 0 && hour == 24 && minute + second == 0 ? 0 : hour;
      String offset = text.substring(at.getIndex());
      boolean valid = hour < 24 && minute < 60 && second < 60;
      return valid && (offset.isEmpty() || OFFSET.matcher(offset).matches())
          ? new Clock(LocalTime.of((int) hour, (int) minute, (int) second), offset)
          : null;
    }

    /** A fraction of a second is dropped, and may have more digits than a formatter takes. */
    private static int afterFraction(String text, int point) {
      int end = point + 1;
      while (end < text.length() && isDigit(text.charAt(end))) {
        end++;
      }
      return end > point + 1 && ".,".indexOf(text.charAt(point)) >= 0 ? end : point;
    }
  }
}
