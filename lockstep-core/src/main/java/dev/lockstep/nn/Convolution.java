package dev.lockstep.nn;

import dev.lockstep.graph.internal.Convolve;
import dev.lockstep.graph.internal.ConvolveTransposed;
import dev.lockstep.graph.internal.Graph;
import dev.lockstep.graph.internal.Value;
import dev.lockstep.internal.Require;
import dev.lockstep.tensor.Tensor;
import java.util.Arrays;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/** A convolution, or its transpose, in any number of dimensions. */
abstract class Convolution extends Module {
  private static final int CHANNELS_LAST = 2;

  private final int dims;
  private final boolean transposed;
  private final long[] stride;
  private final long[] padding;
  private final long[] dilation;
  private final long[] outputPadding;
  private final int groups;
  private final Parameter weight;
  private final @Nullable Parameter bias;

  Convolution(
      int dims,
      boolean transposed,
      long inputs,
      long outputs,
      Window window,
      int groups,
      boolean bias) {
    this(
        dims,
        transposed,
        Weights.drawn(transposed, inputs, outputs, window.kernelIn(dims), groups, bias),
        window,
        groups);
  }

  Convolution(int dims, boolean transposed, Weights weights, Window window, int groups) {
    if (!transposed) {
      window.requireNoOutputPadding();
    }
    this.dims = dims;
    this.transposed = transposed;
    this.groups = groups;
    stride = window.strideIn(dims, 1);
    padding = window.paddingIn(dims);
    dilation = window.dilationIn(dims);
    outputPadding = window.outputPaddingIn(dims);
    weight = parameter("weight", weights.weight());
    bias = weights.bias() == null ? null : parameter("bias", weights.bias());
  }

  /** A layer's parameters. */
  record Weights(Parameter weight, @Nullable Parameter bias) {
    /** As PyTorch starts them. */
    static Weights drawn(
        boolean transposed, long inputs, long outputs, long[] kernel, int groups, boolean bias) {
      Require.that(
          groups > 0 && inputs % groups == 0 && outputs % groups == 0,
          groups
              + " groups do not divide "
              + inputs
              + " input and "
              + outputs
              + " output channels");
      LongStream channels =
          transposed
              ? LongStream.of(inputs, outputs / groups)
              : LongStream.of(outputs, inputs / groups);
      long[] shape = LongStream.concat(channels, Arrays.stream(kernel)).toArray();
      double bound =
          1 / Math.sqrt((double) Arrays.stream(shape).skip(1).reduce(1, Math::multiplyExact));
      return new Weights(
          Parameter.uniform(bound, shape), bias ? Parameter.uniform(bound, outputs) : null);
    }
  }

  @Override
  public final Tensor forward(Tensor input) {
    Tensor kernel = weight.tensor();
    if (transposed) {
      requireOutput(input, kernel);
      String operator = dims == 2 ? "conv_transpose2d.input" : "conv_transpose1d";
      return Kernels.call(
          operator,
          input,
          kernel,
          Kernels.valueOf(bias),
          stride,
          padding,
          outputPadding,
          groups,
          dilation);
    }
    if (dims == 2) {
      // A channels-last kernel makes the output channels-last. oneDNN then converts no activations,
      // and pooling is vectorised. Only the layout in memory changes.
      kernel = Kernels.call("clone", kernel, CHANNELS_LAST);
    }
    String operator = dims == 2 ? "conv2d" : "conv1d";
    return Kernels.call(
        operator, input, kernel, Kernels.valueOf(bias), stride, padding, dilation, groups);
  }

  /** For a batch of no rows, libtorch does not check that the padding leaves anything. */
  private void requireOutput(Tensor input, Tensor kernel) {
    Require.that(
        input.dim() == dims + 2 && input.size(1) == kernel.size(0),
        "the transposed convolution takes [rows, %d, %s], not %s"
            .formatted(
                kernel.size(0),
                dims == 1 ? "length" : "height, width",
                Arrays.toString(input.shape())));
    for (int dim = 0; dim < dims; dim++) {
      Require.that(
          transpose().size(2 - dims + dim, input.size(2 + dim), kernel.size(2 + dim)) > 0,
          "a padding of " + padding[dim] + " leaves no output of a size of " + input.size(2 + dim));
    }
  }

  private ConvolveTransposed transpose() {
    return new ConvolveTransposed(
        Kernels.sliding(stride, padding, dilation), Kernels.inPlane(outputPadding, 0), groups);
  }

  @Override
  protected final Value describe(Value input) {
    Graph graph = input.graph();
    Convolve convolve = new Convolve(Kernels.sliding(stride, padding, dilation), groups);
    Value kernel = dims == 1 ? graph.weight(weight).unsqueeze(2) : graph.weight(weight);
    Value added = bias == null ? null : graph.weight(bias);
    return Kernels.asImage(
        dims,
        input,
        image ->
            transposed ? transpose().of(image, kernel, added) : convolve.of(image, kernel, added));
  }
}
