package dev.lockstep.graph.internal;

import java.util.ArrayList;
import java.util.List;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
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
    public List<@Nullable Value> gradients(Node node, Value gradient) {
      return Op.some(gradient.reshape(node.input(0).shape()));
    }
  }

  record Permute(List<Integer> dims) implements View {
    @Override
    public List<@Nullable Value> gradients(Node node, Value gradient) {
      return Op.some(
          gradient.permute(IntStream.range(0, dims.size()).map(dims::indexOf).toArray()));
    }
  }

  /** To the output's shape. */
  record Expand() implements View {
    @Override
    public List<@Nullable Value> gradients(Node node, Value gradient) {
      return Op.some(gradient.sumTo(node.input(0).shape()));
    }
  }

  /** Into the outputs' sizes. */
  record Split(int dim) implements View {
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
    public List<@Nullable Value> gradients(Node node, Value gradient) {
      return Op.some(null, derivative.apply(gradient));
    }
  }
}
