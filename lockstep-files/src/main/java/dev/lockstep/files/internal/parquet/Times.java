package dev.lockstep.files.internal.parquet;

import dev.lockstep.files.internal.parquet.LeafType.Meaning;
import dev.lockstep.model.internal.cells.SqlTime;
import dev.lockstep.model.internal.cells.Timestamp;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.OffsetDateTime;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.time.format.DateTimeFormatterBuilder;
import java.time.temporal.ChronoField;
import java.time.temporal.ChronoUnit;
import java.util.Locale;
import java.util.StringJoiner;

/**
 * The cells of dates and times. Their text is what saved models know them by as categories. What
 * lies outside the years 1 to 9999, or outside a day, is only that text.
 */
final class Times {
  private static final long DAY_SECONDS = 86_400;
  private static final long JULIAN_DAY_OF_1970 = 2_440_588;
  private static final long FIRST_DAY = LocalDate.of(1, 1, 1).toEpochDay();
  private static final long END_DAY = LocalDate.of(10_000, 1, 1).toEpochDay();

  private static final DateTimeFormatter JDBC =
      new DateTimeFormatterBuilder()
          .appendPattern("uuuu-MM-dd HH:mm:ss")
          .appendFraction(ChronoField.NANO_OF_SECOND, 1, 9, true)
          .toFormatter(Locale.ROOT);

  private Times() {}

  static Object date(int day) {
    if (Math.abs(day) == Integer.MAX_VALUE) {
      return infinity(day);
    }
    LocalDate date = LocalDate.ofEpochDay(day);
    return isUsual(day) ? date : new SqlTime(date).toString();
  }

  static Object time(long count, LeafType type) {
    Duration since = duration(count, type.decimals());
    if (since.isNegative() || since.toSeconds() >= DAY_SECONDS) {
      return clock(since);
    }
    LocalTime time = LocalTime.ofNanoOfDay(since.toNanos());
    return new SqlTime(type.meaning() == Meaning.TIME ? time : time.atOffset(ZoneOffset.UTC));
  }

  static Object timestamp(long count, LeafType type) {
    if (Math.abs(count) == Long.MAX_VALUE) {
      return infinity(count);
    }
    Instant instant = Instant.EPOCH.plus(duration(count, type.decimals()));
    if (type.meaning() == Meaning.DATE_TIME) {
      SqlTime time = new SqlTime(inUtc(instant));
      return isUsual(instant) ? time : time.toString();
    }
    SqlTime shown = new SqlTime(OffsetDateTime.ofInstant(instant, type.textZone()));
    return isUsual(instant) ? new Timestamp(instant, type.zone(), shown) : shown.toString();
  }

  /** The instants of Spark and Hive, which are shown in UTC. */
  static Object int96(ByteBuffer value) {
    long nanos = value.getLong();
    Instant instant =
        Instant.ofEpochSecond((value.getInt() - JULIAN_DAY_OF_1970) * DAY_SECONDS, nanos)
            .truncatedTo(ChronoUnit.MICROS);
    SqlTime shown = new SqlTime(inUtc(instant));
    return isUsual(instant) ? new Timestamp(instant, ZoneOffset.UTC, shown) : shown.toString();
  }

  static String interval(ByteBuffer value) {
    int months = value.getInt();
    int[] counts = {months / 12, months % 12, value.getInt()};
    String[] units = {" year", " month", " day"};
    StringJoiner text = new StringJoiner(" ");
    for (int i = 0; i < counts.length; i++) {
      if (counts[i] != 0) {
        text.add(counts[i] + units[i] + (Math.abs(counts[i]) == 1 ? "" : "s"));
      }
    }
    Duration rest = Duration.ofMillis(Integer.toUnsignedLong(value.getInt()));
    return (rest.isZero() && text.length() > 0 ? text : text.add(clock(rest))).toString();
  }

  /** Within a list, a map or a whole struct, a time has the text that JDBC gives it. */
  static Object nested(Object cell) {
    Object written = cell instanceof Timestamp stamp ? stamp.written() : cell;
    if (!(written instanceof SqlTime time)) {
      return cell;
    }
    return time.value() instanceof LocalDateTime local ? JDBC.format(local) : time.value();
  }

  private static Duration duration(long count, int decimals) {
    return decimals == 9
        ? Duration.ofNanos(count)
        : decimals == 6 ? Duration.of(count, ChronoUnit.MICROS) : Duration.ofMillis(count);
  }

  private static String clock(Duration time) {
    Duration size = time.abs();
    String withinHour = new SqlTime(LocalTime.MIDNIGHT.plus(size)).toString().substring(2);
    return String.format(
        Locale.ROOT, "%s%02d%s", time.isNegative() ? "-" : "", size.toHours(), withinHour);
  }

  private static LocalDateTime inUtc(Instant instant) {
    return LocalDateTime.ofEpochSecond(instant.getEpochSecond(), instant.getNano(), ZoneOffset.UTC);
  }

  private static boolean isUsual(Instant instant) {
    return isUsual(Math.floorDiv(instant.getEpochSecond(), DAY_SECONDS));
  }

  private static boolean isUsual(long day) {
    return day >= FIRST_DAY && day < END_DAY;
  }

  private static String infinity(long sign) {
    return sign > 0 ? "infinity" : "-infinity";
  }
}
