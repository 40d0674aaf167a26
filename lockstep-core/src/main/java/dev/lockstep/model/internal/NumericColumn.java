package dev.lockstep.model.internal;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.tensor.DType;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/** A number, standardised after an optional logarithm. A missing one becomes the mean. */
public record NumericColumn(String name, Scale scale, boolean log) implements Column {
  /** {@code log(1 + x)}, mirrored for negative numbers. */
  public static double logarithm(double value) {
    return Math.copySign(Math.log(1 + Math.abs(value)), value);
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
    return 1;
  }

  @Override
  public boolean encode(@Nullable Object cell, ByteBuffer out) {
    if (cell == null) {
      out.putFloat(0);
    } else {
      double value = Cells.finite(name, cell);
      out.putFloat(scale.apply(log ? logarithm(value) : value));
    }
    return true;
  }

  @Override
  public String summary() {
    return "numeric, " + (log ? "log, " : "") + scale;
  }

  @Override
  public ObjectNode toJson() {
    return scale.addTo(Column.json(name, "numeric")).put("log", log);
  }
}
