package dev.lockstep.model.internal;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.internal.Json;
import dev.lockstep.internal.Setting;
import dev.lockstep.tensor.DType;
import dev.lockstep.tensor.Tensor;
import java.nio.ByteBuffer;
import java.util.Locale;

/** A regression target. The model learns it standardised. */
public record NumberLabel(String name, double mean, double deviation) implements Label {
  static NumberLabel fromJson(String name, Setting json) {
    return new NumberLabel(name, json.get("mean").number(), json.get("deviation").number());
  }

  /** Outputs or encoded labels, in the user's units. */
  public Tensor inUnits(Tensor standardised) {
    return standardised.to(DType.FLOAT64).mul(deviation).add(mean);
  }

  @Override
  public Task task() {
    return Task.REGRESSION;
  }

  @Override
  public DType type() {
    return DType.FLOAT32;
  }

  @Override
  public int outputs() {
    return 1;
  }

  @Override
  public void encode(Object cell, ByteBuffer out) {
    out.putFloat((float) ((Cells.finite(name, cell) - mean) / deviation));
  }

  @Override
  public String summary() {
    return String.format(
        Locale.ROOT, "label, regression, mean %.4g, deviation %.4g", mean, deviation);
  }

  @Override
  public ObjectNode toJson() {
    return Json.object()
        .put("name", name)
        .put("task", task().toString())
        .put("mean", mean)
        .put("deviation", deviation);
  }
}
