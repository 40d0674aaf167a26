package dev.lockstep.model.internal.columns;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.internal.Setting;
import dev.lockstep.internal.Spelling;
import dev.lockstep.model.internal.cells.BadCell;
import dev.lockstep.model.internal.cells.Dates;
import dev.lockstep.model.internal.cells.Timestamp;
import dev.lockstep.model.internal.cells.Values;
import java.nio.ByteBuffer;
import java.time.DateTimeException;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A date: its standardised time, and its place in the year, week and day as points on circles.
 *
 * @param zone where instants are read. Null if it was fitted on times as a clock shows them: an
 *     instant is then read as its source shows it.
 * @param asWritten for a model that was saved with no word on zones: every time is taken as it is
 *     written, which for an {@link Instant} is in UTC
 * @param range in {@linkplain Dates#seconds seconds}. A date outside it keeps its place in a year
 *     or a week only if the range has gone round that circle.
 * @param clock the range of its times of day, in seconds
 */
public record DateColumn(
    String name,
    Scale scale,
    Dates.Order order,
    @Nullable ZoneId zone,
    boolean asWritten,
    Range range,
    Range clock)
    implements Column {
  private static final String NO_ZONE = "local";
  private static final double DAY = 86_400;

  static DateColumn fromJson(String name, Setting json) {
    String zone = json.get("zone").text(NO_ZONE);
    try {
      Scale scale = Scale.fromJson(json);
      Dates.Order order = Dates.Order.read(json.get("order"));
      ZoneId id = zone.equals(NO_ZONE) ? null : ZoneId.of(zone);
      Range range = Range.fromJson(json.get("range"));
      Range clock = Range.fromJson(json.get("clock"));
      return new DateColumn(name, scale, order, id, !json.has("zone"), range, clock);
    } catch (DateTimeException e) {
      throw json.get("zone").error("is no time zone that this Java knows: " + Spelling.quote(zone));
    }
  }

  public DateColumn with(Dates.Order other) {
    return new DateColumn(name, scale, other, zone, asWritten, range, clock);
  }

  /** Whether the range goes round the year. */
  public boolean roundsYear() {
    return range.length() >= 364 * DAY;
  }

  public boolean roundsWeek() {
    return range.length() >= 6 * DAY;
  }

  @Override
  public Column boundedLike(Column later) {
    DateColumn now = (DateColumn) later;
    return range.equals(Range.ALL)
        ? new DateColumn(name, scale, order, zone, asWritten, now.range, now.clock)
        : this;
  }

  @Override
  public Role role() {
    return Role.NUMBERS;
  }

  @Override
  public int width() {
    return 7;
  }

  @Override
  public void encode(Values values, ColumnOutput out) {
    out.encodeOrZeros(values, width(), (cell, bytes) -> encode(timeOf(cell), bytes, out));
  }

  private LocalDateTime timeOf(Object cell) {
    Instant instant = zone == null ? null : Dates.instant(cell, order);
    LocalDateTime time =
        instant != null
            ? LocalDateTime.ofInstant(instant, zone)
            : Dates.read(
                asWritten && cell instanceof Timestamp stamp ? stamp.written() : cell, order);
    if (time == null) {
      throw new BadCell(name, Dates.whyNoDate(cell));
    }
    return time;
  }

  private void encode(LocalDateTime time, ByteBuffer out, ColumnOutput issues) {
    double seconds = range.clamp(Dates.seconds(time));
    double ofDay = clock.clamp(time.toLocalTime().toSecondOfDay());
    if (seconds != Dates.seconds(time) || ofDay != time.toLocalTime().toSecondOfDay()) {
      issues.note(CellIssue.OUT_OF_RANGE);
    }
    LocalDateTime within = LocalDateTime.ofEpochSecond((long) seconds, 0, ZoneOffset.UTC);
    LocalDate inYear = (roundsYear() ? time : within).toLocalDate();
    LocalDateTime inWeek = roundsWeek() ? time : within;
    out.putFloat(scale.apply(seconds));
    ColumnOutput.putCircle(out, (inYear.getDayOfYear() - 1.0) / inYear.lengthOfYear());
    ColumnOutput.putCircle(out, inWeek.getDayOfWeek().getValue() / 7.0);
    ColumnOutput.putCircle(out, ofDay / DAY);
  }

  @Override
  public List<TypicalValue> typicalValues() {
    return TypicalDates.of(scale, range, clock);
  }

  @Override
  public String summary() {
    return "date"
        + (order == Dates.Order.UNKNOWN ? "" : ", " + Setting.spell(order))
        + (zone == null ? "" : ", in " + zone);
  }

  @Override
  public ObjectNode toJson() {
    ObjectNode json = scale.addTo(ColumnType.DATE.json(name)).put("order", Setting.spell(order));
    clock.addTo(range.addTo(json, "range"), "clock");
    return asWritten ? json : json.put("zone", zone == null ? NO_ZONE : zone.getId());
  }
}
