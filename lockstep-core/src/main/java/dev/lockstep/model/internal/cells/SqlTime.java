package dev.lockstep.model.internal.cells;

import java.time.LocalDate;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.time.format.DateTimeFormatterBuilder;
import java.time.format.SignStyle;
import java.time.temporal.ChronoField;
import java.time.temporal.TemporalAccessor;
import java.time.temporal.TemporalQueries;
import java.util.Locale;
import java.util.StringJoiner;

/** A cell that is one of java.time's values, and whose text is as SQL writes it. */
public record SqlTime(TemporalAccessor value) {
  private static final DateTimeFormatter DATE =
      new DateTimeFormatterBuilder()
          .appendValue(ChronoField.YEAR_OF_ERA, 4, 10, SignStyle.NEVER)
          .appendPattern("-MM-dd")
          .toFormatter(Locale.ROOT);

  /** The value within a cell of this kind, or any other cell as it is. */
  static Object unwrap(Object cell) {
    return cell instanceof SqlTime time ? time.value : cell;
  }

  @Override
  public String toString() {
    StringJoiner text = new StringJoiner(" ");
    LocalDate date = value.query(TemporalQueries.localDate());
    if (date != null) {
      text.add(DATE.format(date) + (date.getYear() < 1 ? " (BC)" : ""));
    }
    if (value.isSupported(ChronoField.NANO_OF_DAY)) {
      text.add(DateTimeFormatter.ISO_LOCAL_TIME.format(value) + offset());
    }
    return text.toString();
  }

  private String offset() {
    ZoneOffset offset = value.query(TemporalQueries.offset());
    if (offset == null) {
      return "";
    }
    String id = offset.equals(ZoneOffset.UTC) ? "+00:00" : offset.getId();
    return id.substring(0, id.startsWith("00", 4) ? 3 : 6);
  }
}
