package dev.lockstep.graph.internal;

import dev.lockstep.graph.internal.onnx.OnnxValue;
import dev.lockstep.tensor.DType;
import dev.lockstep.tensor.internal.onednn.Operand;
import dev.lockstep.tensor.internal.onednn.Primitives;
import dev.lockstep.tensor.internal.ops.Geometry;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A convolution of images {@code [rows, channels, height, width]}, which lie channels last. */
public record Convolve(Primitives.Sliding sliding, int groups) implements Op {
  public Value of(Value input, Value weight, @Nullable Value bias) {
    Undescribed.unlessFitting(
        input.type() == DType.FLOAT32
            && input.dim() == 4
            && input.size(1) == weight.size(1) * groups,
        input,
        weight);
    DType type = input.graph().productType();
    for (int dim = 0; dim < 2; dim++) {
      // oneDNN crashes on some windows that cover only padding.
      input
          .graph()
          .requireForPlan(
              sliding.padding().get(dim)
                  <= sliding.dilation().get(dim) * (weight.size(2 + dim) - 1),
              "a convolution's padding is wider than its window");
      // And in bf16 it reads memory that it has not written, for images narrower than a step.
      type = input.size(2 + dim) < sliding.stride().get(dim) ? DType.FLOAT32 : type;
    }
    List<Value> inputs =
        new ArrayList<>(List.of(input.laidOut(channelsLast(type, input.shape())), weight.to(type)));
    if (bias != null) {
      inputs.add(bias);
    }
    return input
        .graph()
        .add(
            this,
            inputs,
            slide(input, weight.size(0), List.of(weight.size(2), weight.size(3)), sliding));
  }

  static Geometry channelsLast(DType type, long... shape) {
    return Geometry.inOrder(type, shape, 0, 2, 3, 1);
  }

  /** The images that a window of this size gives, with so many channels. */
  static Geometry slide(Value input, long channels, List<Long> window, Primitives.Sliding by) {
    long[] shape = {input.size(0), channels, 0, 0};
    for (int dim = 0; dim < 2; dim++) {
      long room =
          input.size(2 + dim)
              + 2 * by.padding().get(dim)
              - by.dilation().get(dim) * (window.get(dim) - 1)
              - 1;
      Undescribed.unlessFitting(room >= 0, input);
      shape[2 + dim] = room / by.stride().get(dim) + 1;
    }
    return channelsLast(DType.FLOAT32, shape);
  }

  /** ONNX's attributes for a window, and one more. */
  static Map<String, Object> attributes(Primitives.Sliding by, String name, Object value) {
    List<Long> bothSides = Stream.concat(by.padding().stream(), by.padding().stream()).toList();
    return Map.of(
        "strides", by.stride(), "pads", bothSides, "dilations", by.dilation(), name, value);
  }

  @Override
  public boolean takesPostOps() {
    return true;
  }

  @Override
  public void bind(Node node, Binding on) {
    Value bias = node.optionalInput(2);
    on.primitive(
        make ->
            make.convolution(
                on.operand(node.input(0)),
                grouped(node.input(1), on),
                bias == null ? null : on.operand(bias),
                sliding,
                on.postOps(),
                on.operand(node.output())));
  }

  @Override
  public List<OnnxValue> export(Node node, Translation to) {
    return List.of(to.apply("Conv", attributes(sliding, "group", groups), node));
  }

  @Override
  public List<@Nullable Value> gradients(Node node, Value ofOutput) {
    Graph graph = node.graph();
    Value input = node.input(0);
    Value weight = node.input(1);
    Value gradient = ofOutput.laidOut(channelsLast(input.type(), ofOutput.shape()));
    Op toInput =
        (own, on) ->
            on.primitive(
                make ->
                    make.convolutionInputGradient(
                        on.operand(gradient),
                        grouped(weight, on),
                        sliding,
                        on.operand(own.output())));
    Op toWeights =
        (own, on) ->
            on.primitive(
                make ->
                    make.convolutionWeightGradient(
                        on.operand(gradient),
                        on.operand(input),
                        sliding,
                        grouped(own.output(), on),
                        on.operand(own.output(1))));
    Node weights =
        graph.add(
            toWeights,
            List.of(gradient, input),
            List.of(
                Geometry.contiguous(DType.FLOAT32, weight.shape()),
                Geometry.contiguous(DType.FLOAT32, weight.size(0))));
    return Op.some(
        graph.add(toInput, List.of(gradient, weight), channelsLast(DType.FLOAT32, input.shape())),
        weights.output(),
        weights.output(1));
  }

  private Operand grouped(Value weight, Binding on) {
    Operand whole = on.operand(weight);
    return groups == 1
        ? whole
        : whole.view(
            groups, weight.size(0) / groups, weight.size(1), weight.size(2), weight.size(3));
  }
}
