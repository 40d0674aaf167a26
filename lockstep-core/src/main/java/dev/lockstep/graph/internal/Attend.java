package dev.lockstep.graph.internal;

import dev.lockstep.graph.internal.onnx.OnnxValue;
import dev.lockstep.tensor.DType;
import dev.lockstep.tensor.Scope;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.internal.ops.Geometry;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Scaled dot-product attention of queries, keys and values {@code [rows, heads, length, width]}.
 * libtorch's kernel never holds all scores. It has no {@code out} form, so its results are copied.
 */
public record Attend() implements Op {
  private static final String OPERATOR = "_scaled_dot_product_flash_attention_for_cpu";

  public static Value of(Value query, Value key, Value value) {
    Geometry sums = Geometry.inOrder(DType.FLOAT32, Arrays.copyOf(query.shape(), 3), 0, 2, 1);
    return query
        .graph()
        .add(new Attend(), List.of(query, key, value), List.of(byPosition(query), sums))
        .output();
  }

  @Override
  public void bind(Node node, Binding on) {
    bind(OPERATOR, node, on);
  }

  @Override
  public List<OnnxValue> export(Node node, Translation to) {
    OnnxValue keys = to.of(node.input(1)).permute(List.of(0, 1, 3, 2));
    return List.of(
        to.of(node.input(0))
            .apply("MatMul", keys)
            .apply("Mul", 1 / Math.sqrt((double) node.input(0).size(3)))
            .apply("Softmax", Map.of("axis", 3))
            .apply("MatMul", to.of(node.input(2))));
  }

  @Override
  public List<@Nullable Value> gradients(Node node, Value gradient) {
    List<Value> read = new ArrayList<>(List.of(gradient.laidOut(byPosition(gradient))));
    read.addAll(node.inputs());
    read.addAll(node.outputs());
    Op backward = (own, on) -> bind(OPERATOR + "_backward", own, on);
    return new ArrayList<>(
        node.graph()
            .add(backward, read, node.inputs().stream().map(Attend::byPosition).toList())
            .outputs());
  }

  /** With a position's heads side by side, as the kernel has them. */
  private static Geometry byPosition(Value like) {
    return Geometry.inOrder(DType.FLOAT32, like.shape(), 0, 2, 1, 3);
  }

  private static void bind(String operator, Node node, Binding on) {
    Object[] arguments =
        Stream.concat(node.inputs().stream().map(on::tensor), Stream.of(0.0, false)).toArray();
    List<Tensor> outputs = node.outputs().stream().map(on::tensor).toList();
    on.run(
        () -> {
          try (Scope scope = Scope.open()) {
            Iterator<Tensor> results = Tensor.call(operator, arguments).iterator();
            outputs.forEach(output -> output.copyFrom(results.next()));
          }
        });
  }
}
