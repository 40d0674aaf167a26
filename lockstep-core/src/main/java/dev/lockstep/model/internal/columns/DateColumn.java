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
import java.time.LocalDateTime;
import java.time.ZoneId;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A date: its standardised time, and its place in the year, week and day as points on circles.
 *
 * @param zone where instants are read. Null if it was fitted on times as a clock shows them: an
 *     instant is then read as its source shows it.
 * @param asWritten for a model that was saved with no word on zones: every time is taken as it is
 *     written, which for an {@link Instant} is in UTC
 */
public record DateColumn(
    String name, Scale scale, Dates.Order order, @Nullable ZoneId zone, boolean asWritten)
    implements Column {
  private static final String NO_ZONE = "local";

  static DateColumn fromJson(String name, Setting json) {
    String zone = json.get("zone").text(NO_ZONE);
    try {
      Scale scale = Scale.fromJson(json);
      Dates.Order order = Dates.Order.read(json.get("order"));
      ZoneId id = zone.equals(NO_ZONE) ? null : ZoneId.of(zone);
      return new DateColumn(name, scale, order, id, !json.has("zone"));
    } catch (DateTimeException e) {
      throw json.get("zone").error("is no time zone that this Java knows: " + Spelling.quote(zone));
    }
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
    out.encodeOrZeros(values, width(), this::encode);
  }

  private void encode(Object cell, ByteBuffer out) {
    Instant instant = zone == null ? null : Dates.instant(cell, order);
    LocalDateTime time =
        instant != null
            ? LocalDateTime.ofInstant(instant, zone)
            : Dates.read(
                asWritten && cell instanceof Timestamp stamp ? stamp.written() : cell, order);
    if (time == null) {
      throw new BadCell(name, Dates.whyNoDate(cell));
    }
    out.putFloat(scale.apply(Dates.seconds(time)));
    ColumnOutput.putCircle(out, (time.getDayOfYear() - 1.0) / time.toLocalDate().lengthOfYear());
    ColumnOutput.putCircle(out, time.getDayOfWeek().getValue() / 7.0);
    ColumnOutput.putCircle(out, time.toLocalTime().toSecondOfDay() / 86_400.0);
  }

  @Override
  public List<TypicalValue> typicalValues() {
    return TypicalValue.only(null);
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
    return asWritten ? json : json.put("zone", zone == null ? NO_ZONE : zone.getId());
  }
}
