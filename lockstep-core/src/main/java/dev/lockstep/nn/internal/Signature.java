package dev.lockstep.nn.internal;

import dev.lockstep.graph.internal.Graph;
import dev.lockstep.graph.internal.Undescribed;
import dev.lockstep.graph.internal.Value;
import dev.lockstep.tensor.DType;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.Tensors;
import dev.lockstep.tensor.internal.Gpus;
import java.nio.LongBuffer;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * The names, types and shapes of some tensors: all that a plan depends on.
 *
 * @param plain whether all are dense, and on the host
 */
public record Signature(List<Entry> entries, boolean plain) {
  /** That of one tensor. */
  public record Entry(String name, DType type, LongBuffer shape) {}

  public static Signature of(Tensors tensors) {
    List<Entry> entries = new ArrayList<>();
    boolean plain = true;
    for (Map.Entry<String, Tensor> named : tensors.asMap().entrySet()) {
      Tensor tensor = named.getValue();
      entries.add(new Entry(named.getKey(), tensor.dtype(), LongBuffer.wrap(tensor.shape())));
      plain &= !tensor.isSparse() && !Gpus.holds(tensor);
    }
    return new Signature(entries, plain);
  }

  /** 0 unless all have the same number of rows. */
  public long rows() {
    long rows = -1;
    for (Entry each : entries) {
      long own = each.shape().limit() == 0 ? 0 : each.shape().get(0);
      rows = rows < 0 || rows == own ? own : 0;
    }
    return Math.max(0, rows);
  }

  /** All must have rows. */
  public Signature withRows(long rows) {
    List<Entry> changed = new ArrayList<>();
    for (Entry each : entries) {
      changed.add(
          new Entry(
              each.name(),
              each.type(),
              LongBuffer.wrap(each.shape().array().clone()).put(0, rows)));
    }
    return new Signature(changed, plain);
  }

  long bytes() {
    long bytes = 0;
    for (Entry each : entries) {
      long own = each.type().bytes();
      for (long size : each.shape().array()) {
        own *= size;
      }
      bytes += own;
    }
    return bytes;
  }

  Map<String, Value> inputsOf(Graph graph) {
    Undescribed.unless(plain, "an input is sparse, or on a GPU");
    Map<String, Value> inputs = new LinkedHashMap<>();
    entries.forEach(
        each -> inputs.put(each.name(), graph.input(each.type(), each.shape().array())));
    return inputs;
  }
}
