package dev.lockstep.graph.internal;

import dev.lockstep.graph.internal.onnx.OnnxValue;
import dev.lockstep.tensor.DType;
import dev.lockstep.tensor.internal.ops.Geometry;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** The operations that take or add to fixed places along a dimension. */
public final class Indexed {
  private Indexed() {}

  public static Value select(Value input, int dim, long[] places) {
    long[] shape = input.shape();
    shape[dim] = places.length;
    return input
        .graph()
        .add(
            new Select(dim),
            List.of(input.contiguous(), input.graph().constant(places, places.length)),
            Geometry.contiguous(input.type(), shape));
  }

  /** {@code input}, with each part of {@code parts} added at its place. */
  public static Value add(Value input, int dim, long[] places, Value parts) {
    return add(input, dim, input.graph().constant(places, places.length), parts);
  }

  private static Value add(Value input, int dim, Value places, Value parts) {
    return input
        .graph()
        .add(
            new Add(dim),
            List.of(input, places, parts),
            Geometry.contiguous(input.type(), input.shape()));
  }

  record Select(int dim) implements Op {
    @Override
    public List<OnnxValue> export(Node node, Translation to) {
      return List.of(to.of(node.input(0)).gather(dim, to.of(node.input(1))));
    }

    @Override
    public void bind(Node node, Binding on) {
      on.call("index_select.out", node.input(0), dim, node.input(1), node.output());
    }

    @Override
    public List<@Nullable Value> gradients(Node node, Value gradient) {
      return Op.some(
          add(
              node.graph().constant(0).expand(node.input(0).shape()),
              dim,
              node.input(1),
              gradient));
    }
  }

  record Add(int dim) implements Op {
    /** ONNX scatters whole parts only along the first dimension. */
    @Override
    public List<OnnxValue> export(Node node, Translation to) {
      List<Integer> swap =
          new ArrayList<>(IntStream.range(0, node.output().dim()).boxed().toList());
      Collections.swap(swap, 0, dim);
      OnnxValue places = to.of(node.input(1)).unsqueeze(1);
      OnnxValue parts = to.of(node.input(2)).permute(swap);
      return List.of(
          to.of(node.input(0))
              .permute(swap)
              .apply("ScatterND", Map.of("reduction", "add"), places, parts)
              .permute(swap));
    }

    @Override
    public void bind(Node node, Binding on) {
      on.call("index_add.out", node.input(0), dim, node.input(1), node.input(2), 1, node.output());
    }

    @Override
    public List<@Nullable Value> gradients(Node node, Value gradient) {
      Geometry parts = Geometry.contiguous(DType.FLOAT32, node.input(2).shape());
      return Op.some(
          gradient, null, Aten.call("index_select.out", parts, gradient, dim, node.input(1)));
    }
  }
}
