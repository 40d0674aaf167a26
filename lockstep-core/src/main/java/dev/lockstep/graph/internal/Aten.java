package dev.lockstep.graph.internal;

import static java.util.Objects.requireNonNull;

import dev.lockstep.graph.internal.onnx.OnnxValue;
import dev.lockstep.tensor.internal.ops.Geometry;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One of libtorch's {@code out} operators, with no gradient: a part of a backward pass, or work on
 * a batch's own values.
 *
 * @param arguments those of its schema before the outputs
 */
public record Aten(String operator, List<@Nullable Object> arguments) implements Op {
  /** Whose output is like the first of its arguments, a value. */
  public static Value like(String operator, Value first, @Nullable Object... rest) {
    List<@Nullable Object> arguments = new ArrayList<>(Arrays.asList(rest));
    arguments.add(0, first);
    return call(operator, first.geometry().packed(first.type()), arguments.toArray());
  }

  public static Value call(String operator, Geometry output, @Nullable Object... arguments) {
    return call(operator, List.of(output), arguments).output();
  }

  public static Node call(String operator, List<Geometry> outputs, @Nullable Object... arguments) {
    List<Value> inputs =
        Arrays.stream(arguments).filter(Value.class::isInstance).map(Value.class::cast).toList();
    return inputs.get(0).graph().add(new Aten(operator, Arrays.asList(arguments)), inputs, outputs);
  }

  @Override
  public void bind(Node node, Binding on) {
    on.call(operator, Stream.concat(arguments.stream(), node.outputs().stream()).toArray());
  }

  /** Of those that inference uses. */
  @Override
  public List<OnnxValue> export(Node node, Translation to) {
    OnnxValue x = to.of(node.input(0));
    return List.of(
        switch (operator) {
          case "rsqrt.out" -> x.apply("Sqrt").apply("Reciprocal");
          case "div.out" -> x.apply("Div", to.of(node.input(1)));
          case "clamp.out" -> x.clip(number(1).doubleValue(), number(2).doubleValue());
          case "clamp.Tensor_out" ->
              x.apply("Max", to.of(node.input(1))).apply("Min", to.of(node.input(2)));
          case "log_sigmoid.out" -> x.apply("Neg").apply("Softplus").apply("Neg");
          case "logsumexp.out" ->
              x.reduce(
                  "ReduceLogSumExp", number(1).intValue(), Objects.equals(arguments.get(2), true));
          default -> throw new Undescribed("ONNX has no form of libtorch's " + operator);
        });
  }

  private Number number(int argument) {
    return (Number) requireNonNull(arguments.get(argument));
  }
}
