package dev.lockstep.graph.internal;

import dev.lockstep.tensor.internal.ops.Geometry;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** An operation, applied to some values of a {@link Graph}. */
public final class Node {
  private final Graph graph;
  private final Op op;
  private final List<Value> inputs;
  private final List<Value> outputs;
  private final boolean needsGradient;

  Node(Graph graph, Op op, List<Value> inputs, List<Geometry> outputs, boolean needsGradient) {
    this.graph = graph;
    this.op = op;
    this.inputs = List.copyOf(inputs);
    this.needsGradient = needsGradient;
    this.outputs = outputs.stream().map(geometry -> new Value(this, geometry)).toList();
  }

  public Graph graph() {
    return graph;
  }

  public Op op() {
    return op;
  }

  public List<Value> inputs() {
    return inputs;
  }

  public Value input(int index) {
    return inputs.get(index);
  }

  /** Null if it has fewer. */
  public @Nullable Value optionalInput(int index) {
    return index < inputs.size() ? inputs.get(index) : null;
  }

  /** The inputs whose elements it needs. A view's others only take its gradient. */
  public List<Value> operands() {
    return op instanceof Views.View ? inputs.subList(0, 1) : inputs;
  }

  public List<Value> outputs() {
    return outputs;
  }

  public Value output() {
    return outputs.get(0);
  }

  public Value output(int index) {
    return outputs.get(index);
  }

  /** Whether it depends on a weight that is being trained. */
  public boolean needsGradient() {
    return needsGradient;
  }
}
