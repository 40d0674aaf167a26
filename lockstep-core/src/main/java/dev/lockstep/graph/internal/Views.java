package dev.lockstep.graph.internal;

import dev.lockstep.graph.internal.onnx.OnnxValue;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import org.apache.commons.lang3.ArrayUtils;
import org.jspecify.annotations.Nullable;

/** The operations whose outputs are in the memory of their first input. */
public final class Views {
  private Views() {}

  /** It needs no kernel. */
  public interface View extends Op {
    @Override
    default void bind(Node node, Binding on) {}
  }

  /** To the output's shape. */
  record Reshape() implements View {
    @Override
    public List<OnnxValue> export(Node node, Translation to) {
      return List.of(to.of(node.input(0)).reshape(Translation.shapeOf(node.output())));
    }

    @Override
    public List<@Nullable Value> gradients(Node node, Value gradient) {
      return Op.some(gradient.reshape(node.input(0).shape()));
    }
  }

  record Permute(List<Integer> dims) implements View {
    @Override
    public List<OnnxValue> export(Node node, Translation to) {
      return List.of(to.of(node.input(0)).permute(dims));
    }

    @Override
    public List<@Nullable Value> gradients(Node node, Value gradient) {
      return Op.some(
          gradient.permute(IntStream.range(0, dims.size()).map(dims::indexOf).toArray()));
    }
  }

  /** To the output's shape. */
  record Expand() implements View {
    @Override
    public List<OnnxValue> export(Node node, Translation to) {
      // ONNX broadcasts, so a size of 1 keeps the input's rows.
      long[] shape = Arrays.stream(Translation.shapeOf(node.output())).map(Math::abs).toArray();
      Undescribed.unless(
          ArrayUtils.contains(Translation.shapeOf(node.input(0)), -1),
          "a constant is repeated for each row");
      return List.of(to.of(node.input(0)).apply("Expand", to.target().longs(shape)));
    }

    @Override
    public List<@Nullable Value> gradients(Node node, Value gradient) {
      return Op.some(gradient.sumTo(node.input(0).shape()));
    }
  }

  /** Into the outputs' sizes. */
  record Split(int dim) implements View {
    @Override
    public List<OnnxValue> export(Node node, Translation to) {
      OnnxValue whole = to.of(node.input(0));
      long[] sizes = node.outputs().stream().mapToLong(part -> part.size(dim)).toArray();
      List<OnnxValue> inputs = List.of(whole, to.target().longs(sizes));
      return to.target().node("Split", Map.of("axis", dim), inputs, whole.type(), sizes.length);
    }

    @Override
    public List<@Nullable Value> gradients(Node node, List<@Nullable Value> ofOutputs) {
      List<Value> parts = new ArrayList<>();
      for (Value output : node.outputs()) {
        Value gradient = ofOutputs.get(parts.size());
        parts.add(gradient != null ? gradient : node.graph().constant(0).expand(output.shape()));
      }
      return Op.some(Value.cat(parts, dim));
    }
  }

  /** The first input as it is, but its gradient goes by a shorter way to the second. */
  record Shortcut(UnaryOperator<Value> derivative) implements View {
    @Override
    public List<OnnxValue> export(Node node, Translation to) {
      return List.of(to.of(node.input(0)));
    }

    @Override
    public List<@Nullable Value> gradients(Node node, Value gradient) {
      return Op.some(null, derivative.apply(gradient));
    }
  }

  record Detach() implements View {
    @Override
    public List<@Nullable Value> gradients(Node node, Value gradient) {
      return Op.some((Value) null);
    }
  }
}
