package dev.lockstep.strategy.internal.weights;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.internal.Json;
import dev.lockstep.tensor.DType;
import dev.lockstep.tensor.Scope;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.internal.ops.DeviceTensors;
import java.util.BitSet;
import java.util.List;

/**
 * What float16 losses are multiplied by, so that small gradients do not round to zero. It halves
 * when a gradient overflows, and doubles after 2,000 steps without. It lives on a GPU, and follows
 * from the summed gradient alone, so all workers have the same.
 */
public final class LossScale implements AutoCloseable {
  /** A gradient that overflows even so is not finite at any scale. */
  private static final double LEAST = 1e-4;

  private static final double FIRST = 65536;
  private static final int GROWTH_STEPS = 2000;

  private final Tensor value;
  private final Tensor goodSteps;
  private final Tensor skipped;

  /** The parameters whose counts of updates include the {@link #skipped} steps. */
  private BitSet counted = new BitSet();

  public LossScale(int place) {
    try (Scope scope = Scope.open()) {
      value = DeviceTensors.full(place, FIRST).keep();
      goodSteps = DeviceTensors.full(place, 0).to(DType.INT32).keep();
      skipped = DeviceTensors.full(place, 0).keep();
    }
  }

  public Tensor value() {
    return value;
  }

  /** How many of the steps that the host has counted have overflowed. */
  Tensor skipped() {
    return skipped;
  }

  /** A scalar that is 1 if an overflow is a failure. */
  Tensor isLeast() {
    return value.le(LEAST).to(DType.FLOAT32);
  }

  void adapt(Tensor overflow) {
    Tensor.call("_amp_update_scale_", value, goodSteps, overflow, 2.0, 0.5, GROWTH_STEPS);
    skipped.addInPlace(overflow, 1);
  }

  List<Tensor> tensors() {
    return List.of(value, goodSteps, skipped);
  }

  /** Before a step is counted. It waits for the GPU if other parameters are used than before. */
  void countFor(BitSet used, long[] updates) {
    if (!used.equals(counted)) {
      if (!counted.isEmpty()) {
        uncountOverflows(updates);
      }
      skipped.fill(0);
      counted = used;
    }
  }

  /** It waits for the GPU. */
  public void uncountOverflows(long[] updates) {
    long overflows = (long) skipped.item();
    counted.stream().forEach(index -> updates[index] -= overflows);
    skipped.fill(0);
  }

  public void copyFrom(LossScale other) {
    for (int part = 0; part < tensors().size(); part++) {
      tensors().get(part).copyFrom(other.tensors().get(part));
    }
    counted = other.counted;
  }

  public ObjectNode toJson() {
    return Json.object().put("scale", value.item()).put("good_steps", (long) goodSteps.item());
  }

  /** A checkpoint from another precision has none. */
  public void restore(JsonNode json) {
    value.fill(json.path("scale").asDouble(FIRST));
    goodSteps.fill(json.path("good_steps").asInt());
  }

  @Override
  public void close() {
    tensors().forEach(Tensor::close);
  }
}
