package dev.lockstep.nn;

import dev.lockstep.graph.internal.Convolve;
import dev.lockstep.graph.internal.Graph;
import dev.lockstep.graph.internal.Value;
import dev.lockstep.internal.Require;
import dev.lockstep.tensor.Tensor;
import java.util.Arrays;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/** A convolution in any number of dimensions. */
abstract class Convolution extends Module {
  private static final int CHANNELS_LAST = 2;

  private final int dims;
  private final long[] stride;
  private final long[] padding;
  private final long[] dilation;
  private final int groups;
  private final Parameter weight;
  private final @Nullable Parameter bias;

  Convolution(int dims, long inputs, long outputs, Window window, int groups, boolean bias) {
    Require.that(
        groups > 0 && inputs % groups == 0 && outputs % groups == 0,
        groups + " groups do not divide " + inputs + " input and " + outputs + " output channels");
    this.dims = dims;
    this.groups = groups;
    stride = window.strideIn(dims, 1);
    padding = window.paddingIn(dims);
    dilation = window.dilationIn(dims);
    long[] shape =
        LongStream.concat(
                LongStream.of(outputs, inputs / groups), Arrays.stream(window.kernelIn(dims)))
            .toArray();
    double bound =
        1 / Math.sqrt((double) Arrays.stream(shape).skip(1).reduce(1, Math::multiplyExact));
    weight = parameter("weight", Parameter.uniform(bound, shape));
    this.bias = bias ? parameter("bias", Parameter.uniform(bound, outputs)) : null;
  }

  @Override
  public final Tensor forward(Tensor input) {
    Tensor kernel = weight.tensor();
    if (dims == 2) {
      // A channels-last kernel makes the output channels-last. oneDNN then converts no activations,
      // and pooling is vectorised. Only the layout in memory changes.
      kernel = Kernels.call("clone", kernel, CHANNELS_LAST);
    }
    String operator = dims == 2 ? "conv2d" : "conv1d";
    return Kernels.call(
        operator, input, kernel, Kernels.valueOf(bias), stride, padding, dilation, groups);
  }

  @Override
  protected final Value describe(Value input) {
    Graph graph = input.graph();
    Convolve convolve = new Convolve(Kernels.sliding(stride, padding, dilation), groups);
    Value kernel = dims == 1 ? graph.weight(weight).unsqueeze(2) : graph.weight(weight);
    return Kernels.asImage(
        dims, input, image -> convolve.of(image, kernel, bias == null ? null : graph.weight(bias)));
  }
}
