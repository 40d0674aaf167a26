package dev.lockstep.graph.internal;

import dev.lockstep.graph.internal.onnx.OnnxType;
import dev.lockstep.graph.internal.onnx.OnnxValue;
import dev.lockstep.tensor.DType;
import dev.lockstep.tensor.internal.onednn.Primitives;
import dev.lockstep.tensor.internal.ops.Geometry;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** A transposed convolution of images {@code [rows, channels, height, width]}. */
public record ConvolveTransposed(Primitives.Sliding sliding, List<Long> outputPadding, int groups)
    implements ExportOnly {
  public Value of(Value input, Value weight, @Nullable Value bias) {
    input.graph().requireForPlan(false, "a transposed convolution has no plan");
    Undescribed.unlessFitting(
        input.type() == DType.FLOAT32 && input.size(1) == weight.size(0), input, weight);
    long[] shape = {input.size(0), weight.size(1) * groups, 0, 0};
    for (int dim = 0; dim < 2; dim++) {
      shape[2 + dim] = size(dim, input.size(2 + dim), weight.size(2 + dim));
      Undescribed.unlessFitting(shape[2 + dim] > 0, input, weight);
    }
    List<Value> inputs = bias == null ? List.of(input, weight) : List.of(input, weight, bias);
    return input.graph().add(this, inputs, Geometry.contiguous(DType.FLOAT32, shape));
  }

  /** The output's height, for the {@code dim} 0, or its width. */
  public long size(int dim, long input, long kernel) {
    return (input - 1) * sliding.stride().get(dim)
        - 2 * sliding.padding().get(dim)
        + sliding.dilation().get(dim) * (kernel - 1)
        + outputPadding.get(dim)
        + 1;
  }

  @Override
  public List<OnnxValue> export(Node node, Translation to) {
    Map<String, Object> attributes = new HashMap<>(Convolve.attributes(sliding, "group", groups));
    // ONNX Runtime computes wrong values for an output padding of a stride or more. A zero at the
    // end of the input adds a stride to the output just as well.
    long[] zeros = new long[8];
    List<Long> rest = new ArrayList<>();
    for (int dim = 0; dim < 2; dim++) {
      zeros[6 + dim] = outputPadding.get(dim) / sliding.stride().get(dim);
      rest.add(outputPadding.get(dim) % sliding.stride().get(dim));
    }
    attributes.put("output_padding", rest);
    List<OnnxValue> inputs = new ArrayList<>(to.inputsOf(node));
    if (!rest.equals(outputPadding)) {
      inputs.set(0, inputs.get(0).apply("Pad", to.target().longs(zeros)));
    }
    return to.target().node("ConvTranspose", attributes, inputs, OnnxType.FLOAT32, 1);
  }
}
