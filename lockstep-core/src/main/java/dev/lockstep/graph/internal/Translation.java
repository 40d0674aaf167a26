package dev.lockstep.graph.internal;

import static java.util.Objects.requireNonNull;

import dev.lockstep.graph.internal.onnx.OnnxGraph;
import dev.lockstep.graph.internal.onnx.OnnxType;
import dev.lockstep.graph.internal.onnx.OnnxValue;
import dev.lockstep.tensor.DType;
import dev.lockstep.tensor.Tensor;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.commons.lang3.ArrayUtils;

/**
 * Has a model describe itself, and adds what it computes to an ONNX graph. That has no layouts in
 * memory, and takes any number of rows.
 */
public final class Translation {
  /**
   * The rows that the model is described for. As a prime that is too large for any other size, it
   * shows which sizes grow with the rows.
   */
  private static final long ROWS = Integer.MAX_VALUE;

  private final Graph graph = new Graph(Graph.Purpose.EXPORT);
  private final OnnxGraph target;
  private final Map<Tensor, String> names;
  private final Map<Tensor, OnnxValue> stored = new HashMap<>();
  private final Map<Value, OnnxValue> values = new HashMap<>();
  private int translated;

  /** {@code names} are those of the model's weights and buffers. */
  public Translation(OnnxGraph target, Map<Tensor, String> names) {
    this.target = target;
    this.names = names;
  }

  /** A value to give to the model, which stands for these rows. */
  public Value input(OnnxValue rows, long... rowShape) {
    DType type = DType.valueOf(rows.type().name());
    Value input = graph.input(type, ArrayUtils.insert(0, rowShape, ROWS));
    values.put(input, rows);
    return input;
  }

  /** Adds the nodes that the model has made so far, and finds one of their values. */
  public OnnxValue result(Value value) {
    for (; translated < graph.nodes().size(); translated++) {
      Node node = graph.nodes().get(translated);
      List<OnnxValue> outputs = node.op().export(node, this);
      for (int i = 0; i < outputs.size(); i++) {
        values.put(node.output(i), outputs.get(i));
      }
    }
    return of(value);
  }

  /** The shape of each row of a result. */
  public static List<Long> rowShape(Value result) {
    Undescribed.unless(result.size(0) == ROWS, "its output has not one row for each row of input");
    return Arrays.stream(result.shape()).skip(1).boxed().toList();
  }

  OnnxGraph target() {
    return target;
  }

  /** Of a node that has been added. */
  OnnxValue of(Value value) {
    return requireNonNull(values.get(value));
  }

  List<OnnxValue> inputsOf(Node node) {
    return node.inputs().stream().map(this::of).toList();
  }

  /** The ONNX operator that takes the same inputs as the node, and gives its first output. */
  OnnxValue apply(String operator, Map<String, ?> attributes, Node node) {
    OnnxType type = OnnxType.of(node.output().type());
    return target.node(operator, attributes, inputsOf(node), type, 1).get(0);
  }

  /** A tied weight is written once. */
  OnnxValue stored(Tensor tensor) {
    return stored.computeIfAbsent(
        tensor,
        own ->
            target.tensor(
                names.getOrDefault(own, "weight"), own.dtype(), own.shape(), own::detach));
  }

  /** With -1 for the size that grows with the rows. */
  static long[] shapeOf(Value value) {
    return Arrays.stream(value.shape()).map(size -> size % ROWS == 0 ? -1 : size).toArray();
  }
}
