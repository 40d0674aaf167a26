package dev.lockstep.model.internal.columns;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.internal.Setting;
import dev.lockstep.internal.Spelling;
import dev.lockstep.model.internal.cells.BadCell;
import dev.lockstep.model.internal.cells.Dates;
import dev.lockstep.model.internal.cells.Timestamp;
import dev.lockstep.model.internal.cells.Values;
import dev.lockstep.tensor.DType;
import java.nio.ByteBuffer;
import java.time.DateTimeException;
import java.time.Instant;
import java.time.LocalDateTime;
import java.time.ZoneId;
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

  public DateColumn(String name, Scale scale, Dates.Order order, @Nullable ZoneId zone) {
    this(name, scale, order, zone, false);
  }

  static DateColumn fromJson(String name, Setting json) {
    String zone = json.get("zone").text(NO_ZONE);
    try {
      return new DateColumn(
          name,
          Scale.fromJson(json),
          Dates.Order.read(json.get("order")),
          zone.equals(NO_ZONE) ? null : ZoneId.of(zone),
          !json.has("zone"));
    } catch (DateTimeException e) {
      throw json.get("zone").error("is no time zone that this Java knows: " + Spelling.quote(zone));
    }
  }

  @Override
  public String input() {
    return NUMBERS;
  }

  @Override
  public DType type() {
    return DType.FLOAT32;
  }

  @Override
  public int width() {
    return 7;
  }

  @Override
  public void encode(Values values, ColumnOutput out) {
    out.encodeCells(values, this::encode);
  }

  private void encode(@Nullable Object cell, ByteBuffer out) {
    if (cell == null) {
      out.put(new byte[width() * Float.BYTES]);
      return;
    }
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
    double[] turns = {
      (time.getDayOfYear() - 1.0) / time.toLocalDate().lengthOfYear(),
      time.getDayOfWeek().getValue() / 7.0,
      time.toLocalTime().toSecondOfDay() / 86_400.0
    };
    for (double turn : turns) {
      out.putFloat((float) Math.sin(2 * Math.PI * turn))
          .putFloat((float) Math.cos(2 * Math.PI * turn));
    }
  }

  @Override
  public String summary() {
    return "date"
        + (order == Dates.Order.UNKNOWN ? "" : ", " + Setting.spell(order))
        + (zone == null ? "" : ", in " + zone);
  }

  @Override
  public ObjectNode toJson() {
    ObjectNode json = scale.addTo(Column.json(name, "date")).put("order", Setting.spell(order));
    return asWritten ? json : json.put("zone", zone == null ? NO_ZONE : zone.getId());
  }
}
