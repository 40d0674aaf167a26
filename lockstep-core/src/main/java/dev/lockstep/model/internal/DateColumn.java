package dev.lockstep.model.internal;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.internal.Setting;
import dev.lockstep.tensor.DType;
import java.nio.ByteBuffer;
import java.time.LocalDateTime;
import org.jspecify.annotations.Nullable;

/** A date: its standardised time, and its place in the year, week and day as points on circles. */
public record DateColumn(String name, Scale scale, Dates.Order order) implements Column {
  static DateColumn fromJson(String name, Setting json) {
    return new DateColumn(name, Scale.fromJson(json), Dates.Order.read(json.get("order")));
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
  public boolean encode(@Nullable Object cell, ByteBuffer out) {
    if (cell == null) {
      out.put(new byte[width() * Float.BYTES]);
      return true;
    }
    LocalDateTime time = Dates.read(cell, order);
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
    return true;
  }

  @Override
  public String summary() {
    return order == Dates.Order.UNKNOWN ? "date" : "date, " + Setting.spell(order);
  }

  @Override
  public ObjectNode toJson() {
    return scale.addTo(Column.json(name, "date")).put("order", Setting.spell(order));
  }
}
