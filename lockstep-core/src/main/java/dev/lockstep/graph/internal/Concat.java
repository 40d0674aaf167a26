package dev.lockstep.graph.internal;

import dev.lockstep.graph.internal.onnx.OnnxValue;
import dev.lockstep.tensor.internal.ops.Geometry;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Joins its inputs along a dimension. */
record Concat(int dim) implements Op {
  static Value of(List<Value> parts, int dim) {
    Value first = parts.get(0);
    if (parts.size() == 1) {
      return first;
    }
    long[] shape = first.shape();
    for (Value part : parts) {
      Undescribed.unlessFitting(dim < part.dim() && part.type() == first.type(), first, part);
      shape[dim] = part.size(dim);
      Undescribed.unlessFitting(Arrays.equals(shape, part.shape()), first, part);
    }
    shape[dim] = parts.stream().mapToLong(part -> part.size(dim)).sum();
    return first.graph().add(new Concat(dim), parts, Geometry.contiguous(first.type(), shape));
  }

  @Override
  public void bind(Node node, Binding on) {
    long start = 0;
    for (Value part : node.inputs()) {
      Copy.bind(on.tensor(part), on.tensor(node.output()).narrow(dim, start, part.size(dim)), on);
      start += part.size(dim);
    }
  }

  @Override
  public List<OnnxValue> export(Node node, Translation to) {
    return List.of(OnnxValue.cat(to.inputsOf(node), dim));
  }

  @Override
  public List<@Nullable Value> gradients(Node node, Value gradient) {
    return new ArrayList<>(
        gradient.split(dim, node.inputs().stream().mapToLong(part -> part.size(dim)).toArray()));
  }
}
