package dev.lockstep.model.internal;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.internal.Json;
import dev.lockstep.tensor.DType;
import dev.lockstep.tensor.Tensor;
import java.nio.ByteBuffer;

/** A regression target. The model learns it standardised. */
public record NumberLabel(String name, Scale scale) implements Label {
  /** Outputs or encoded labels, in the user's units. */
  public Tensor inUnits(Tensor standardised) {
    return standardised.to(DType.FLOAT64).mul(scale.deviation()).add(scale.mean());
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
    out.putFloat(scale.apply(Cells.finite(name, cell)));
  }

  @Override
  public double[] constantOutput(int outputs) {
    return new double[] {0};
  }

  @Override
  public String summary() {
    return "label, regression, " + scale;
  }

  @Override
  public ObjectNode toJson() {
    return scale.addTo(Json.object().put("name", name).put("task", task().toString()));
  }
}
