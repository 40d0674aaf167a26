package dev.lockstep.graph.internal;

import dev.lockstep.graph.internal.onnx.OnnxType;
import dev.lockstep.graph.internal.onnx.OnnxValue;
import dev.lockstep.nn.LSTM;
import dev.lockstep.tensor.DType;
import dev.lockstep.tensor.internal.ops.Geometry;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * One recurrent layer over {@code [rows, length, width]}, from a state of zeros. It gives its
 * output at each step, or else its {@code last} state, with the directions side by side.
 */
public record Recur(Cell cell, boolean last) implements ExportOnly {
  /** Named as ONNX's operators are. */
  public enum Cell {
    LSTM,
    GRU;

    public int gates() {
      return gateOrder().size();
    }

    public int states() {
      return this == LSTM ? 2 : 1;
    }

    /** ONNX's gates among PyTorch's: i, o, f, c of i, f, c, o; and z, r, n of r, z, n. */
    private List<Integer> gateOrder() {
      return this == LSTM ? List.of(0, 3, 1, 2) : List.of(1, 0, 2);
    }
  }

  /** Each direction has PyTorch's weights of the input and of the state, then any biases. */
  public Value of(Value input, List<? extends List<? extends Weight>> directions) {
    Graph graph = input.graph();
    graph.requireForPlan(false, "a recurrent layer has no plan");
    Value ofInput = stacked(graph, directions, 0);
    Value ofState = stacked(graph, directions, 1);
    Undescribed.unlessFitting(
        input.type().isFloatingPoint() && input.dim() == 3 && input.size(2) == ofInput.size(2),
        input);
    List<Value> inputs = new ArrayList<>(List.of(input.to(DType.FLOAT32), ofInput, ofState));
    if (directions.get(0).size() > 2) {
      inputs.add(
          Value.cat(List.of(stacked(graph, directions, 2), stacked(graph, directions, 3)), 1));
    }
    long width = directions.size() * ofState.size(2);
    return graph.add(
        this,
        inputs,
        last
            ? Geometry.contiguous(DType.FLOAT32, input.size(0), width)
            : Geometry.contiguous(DType.FLOAT32, input.size(0), input.size(1), width));
  }

  /** One weight of every direction, with its gates in ONNX's order. */
  private Value stacked(Graph graph, List<? extends List<? extends Weight>> directions, int index) {
    List<Value> parts = new ArrayList<>();
    for (List<? extends Weight> direction : directions) {
      Value weight = graph.weight(direction.get(index));
      long size = weight.size(0) / cell.gates();
      List<Value> gates =
          weight.split(0, cell.gateOrder().stream().mapToLong(gate -> size).toArray());
      parts.add(Value.cat(cell.gateOrder().stream().map(gates::get).toList(), 0).unsqueeze(0));
    }
    return Value.cat(parts, 0);
  }

  @Override
  public List<OnnxValue> export(Node node, Translation to) {
    List<OnnxValue> inputs = new ArrayList<>(to.inputsOf(node));
    OnnxValue rows = inputs.get(0).apply("Shape", Map.of("end", 1), OnnxType.INT64);
    // ONNX Runtime's kernels take the steps first, and need a row to work on.
    OnnxValue added = rows.test("Equal", 0).to(OnnxType.INT64);
    OnnxValue pads = added.apply("Mul", to.target().longs(0, 0, 0, 1, 0, 0));
    inputs.set(0, inputs.get(0).apply("Pad", pads).permute(List.of(1, 0, 2)));
    List<OnnxValue> outputs =
        to.target().node(cell.name(), attributes(node.input(2)), inputs, OnnxType.FLOAT32, 2);
    OnnxValue byRow =
        last
            ? outputs.get(1).permute(List.of(1, 0, 2))
            : outputs.get(0).permute(List.of(2, 0, 1, 3));
    OnnxValue zero = to.target().longs(0);
    return List.of(
        byRow.reshape(Translation.shapeOf(node.output())).apply("Slice", zero, rows, zero));
  }

  private Map<String, Object> attributes(Value ofState) {
    Map<String, Object> attributes = new HashMap<>();
    attributes.put("hidden_size", ofState.size(2));
    attributes.put("direction", ofState.size(0) == 2 ? "bidirectional" : "forward");
    if (cell == Cell.GRU) {
      // PyTorch resets the state's product and its bias, not the state.
      attributes.put("linear_before_reset", 1);
    }
    return attributes;
  }
}
