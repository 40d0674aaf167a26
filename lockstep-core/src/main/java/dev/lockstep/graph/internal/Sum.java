package dev.lockstep.graph.internal;

import dev.lockstep.graph.internal.onnx.OnnxValue;
import dev.lockstep.tensor.internal.ops.Geometry;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Over some dimensions, which stay with a size of 1. */
record Sum(List<Integer> dims) implements Op {
  static Value of(Value input, List<Integer> dims) {
    long[] shape = input.shape();
    dims.forEach(dim -> shape[dim] = 1);
    return Arrays.equals(shape, input.shape())
        ? input
        : input.apply(new Sum(dims), Geometry.contiguous(input.type(), shape));
  }

  @Override
  public void bind(Node node, Binding on) {
    on.call("sum.IntList_out", node.input(0), dims, true, null, node.output());
  }

  @Override
  public List<OnnxValue> export(Node node, Translation to) {
    OnnxValue axes = to.target().longs(dims.stream().mapToLong(dim -> dim).toArray());
    return List.of(to.of(node.input(0)).apply("ReduceSum", axes));
  }

  @Override
  public List<@Nullable Value> gradients(Node node, Value gradient) {
    return Op.some(gradient.expand(node.input(0).shape()));
  }
}
