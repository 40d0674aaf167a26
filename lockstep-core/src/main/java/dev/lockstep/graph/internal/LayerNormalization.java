package dev.lockstep.graph.internal;

import dev.lockstep.graph.internal.onnx.OnnxValue;
import dev.lockstep.tensor.DType;
import dev.lockstep.tensor.internal.onednn.Operand;
import dev.lockstep.tensor.internal.onednn.Primitives;
import dev.lockstep.tensor.internal.ops.Geometry;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Layer norm. Its further outputs are each row's mean and variance. */
public record LayerNormalization(double eps) implements Op {
  /** Over the last dimensions of {@code input}, which are those of {@code weight}. */
  public static Value of(Value input, Value weight, Value bias, double eps) {
    int first = input.dim() - weight.dim();
    Undescribed.unlessFitting(
        input.type() == DType.FLOAT32
            && first > 0
            && Arrays.equals(Arrays.copyOfRange(input.shape(), first, input.dim()), weight.shape()),
        input,
        weight);
    Value rows = input.contiguous();
    Geometry statistics = Geometry.contiguous(DType.FLOAT32, input.numel() / weight.numel());
    return input
        .graph()
        .add(
            new LayerNormalization(eps),
            List.of(rows, weight.contiguous(), bias.contiguous()),
            List.of(rows.geometry().packed(DType.FLOAT32), statistics, statistics))
        .output();
  }

  @Override
  public void bind(Node node, Binding on) {
    on.primitive(
        make ->
            make.layerNorm(
                normalised(node, on), flat(node.input(2), on), rows(node.output(), node, on)));
  }

  @Override
  public List<OnnxValue> export(Node node, Translation to) {
    return List.of(
        to.apply("LayerNormalization", Map.of("axis", -node.input(1).dim(), "epsilon", eps), node));
  }

  @Override
  public List<@Nullable Value> gradients(Node node, Value gradient) {
    Op backward =
        (own, on) ->
            on.primitive(
                make ->
                    make.layerNormBackward(
                        normalised(node, on),
                        rows(own.input(0), node, on),
                        rows(own.output(), node, on),
                        flat(own.output(1), on),
                        flat(own.output(2), on)));
    List<Value> read =
        List.of(
            gradient.contiguous(), node.input(0), node.input(1), node.output(1), node.output(2));
    List<Geometry> outputs =
        node.inputs().stream().map(input -> input.geometry().packed(DType.FLOAT32)).toList();
    return new ArrayList<>(node.graph().add(backward, read, outputs).outputs());
  }

  private Primitives.Normalised normalised(Node node, Binding on) {
    return new Primitives.Normalised(
        rows(node.input(0), node, on),
        flat(node.input(1), on),
        on.operand(node.output(1)),
        on.operand(node.output(2)),
        eps);
  }

  private static Operand rows(Value value, Node node, Binding on) {
    return on.operand(value).view(node.output(1).numel(), node.input(1).numel());
  }

  private static Operand flat(Value value, Binding on) {
    return on.operand(value).view(value.numel());
  }
}
