package dev.lockstep.model.internal.columns;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.internal.Setting;
import dev.lockstep.model.internal.cells.BadCell;
import dev.lockstep.model.internal.cells.Dates;
import dev.lockstep.model.internal.cells.Values;
import java.nio.ByteBuffer;
import java.time.LocalTime;
import java.util.List;

/**
 * A time of day: how far the day has gone, and that as a point on a circle.
 *
 * @param clock the range that it is kept within, in seconds
 */
public record TimeColumn(String name, Range clock) implements Column {
  /** That of times spread evenly over the day. */
  public static final Scale SHARE_OF_DAY = new Scale(0.5, Math.sqrt(1 / 12.0));

  static TimeColumn fromJson(String name, Setting json) {
    return new TimeColumn(name, Range.fromJson(json.get("clock")));
  }

  @Override
  public Role role() {
    return Role.NUMBERS;
  }

  @Override
  public int width() {
    return 3;
  }

  @Override
  public void encode(Values values, ColumnOutput out) {
    out.encodeOrZeros(values, width(), (cell, bytes) -> encode(cell, bytes, out));
  }

  private void encode(Object cell, ByteBuffer out, ColumnOutput issues) {
    LocalTime time = Dates.timeOfDay(cell);
    if (time == null) {
      throw new BadCell(name, Dates.whyNoTime(cell));
    }
    double seconds = clock.clamp(time.toSecondOfDay());
    if (seconds != time.toSecondOfDay()) {
      issues.note(CellIssue.OUT_OF_RANGE);
    }
    double turn = seconds / 86_400;
    ColumnOutput.putCircle(out.putFloat(SHARE_OF_DAY.apply(turn)), turn);
  }

  @Override
  public List<TypicalValue> typicalValues() {
    return TypicalValue.only(null);
  }

  @Override
  public String summary() {
    return "time of day";
  }

  @Override
  public ObjectNode toJson() {
    return clock.addTo(ColumnType.TIME.json(name), "clock");
  }
}
