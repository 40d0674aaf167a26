package dev.lockstep.model.internal;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Setting;
import dev.lockstep.tensor.DType;
import java.nio.ByteBuffer;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/** A number, standardised. A missing one becomes the mean. */
public record NumericColumn(String name, double mean, double deviation) implements Column {
  static NumericColumn fromJson(String name, Setting json) {
    Setting deviation = json.get("deviation");
    return new NumericColumn(
        name,
        json.get("mean").number(),
        deviation.checked(() -> Require.positive("it", deviation.number())));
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
  public void encode(@Nullable Object cell, ByteBuffer out) {
    out.putFloat(cell == null ? 0 : (float) ((Cells.finite(name, cell) - mean) / deviation));
  }

  @Override
  public String summary() {
    return String.format(Locale.ROOT, "numeric, mean %.4g, deviation %.4g", mean, deviation);
  }

  @Override
  public ObjectNode toJson() {
    return Column.json(name, "numeric").put("mean", mean).put("deviation", deviation);
  }
}
