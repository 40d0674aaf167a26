package dev.lockstep.nn;

import dev.lockstep.internal.Require;
import java.util.Arrays;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/**
 * The window that a convolution or pooling slides: {@code Window.of(3).stride(2).padding(1)}. Each
 * setting is one number, or one per dimension. Immutable.
 */
public final class Window {
  private final long[] kernel;
  private final long @Nullable [] stride;
  private final long[] padding;
  private final long[] dilation;
  private final long[] outputPadding;

  private Window(
      long[] kernel,
      long @Nullable [] stride,
      long[] padding,
      long[] dilation,
      long[] outputPadding) {
    this.kernel = kernel;
    this.stride = stride;
    this.padding = padding;
    this.dilation = dilation;
    this.outputPadding = outputPadding;
  }

  public static Window of(long... kernel) {
    return new Window(
        checked("kernel", kernel, 1), null, new long[] {0}, new long[] {1}, new long[] {0});
  }

  /** By default 1 for a convolution, and the kernel's size for pooling. */
  public Window stride(long... stride) {
    return new Window(kernel, checked("stride", stride, 1), padding, dilation, outputPadding);
  }

  public Window padding(long... padding) {
    return new Window(kernel, stride, checked("padding", padding, 0), dilation, outputPadding);
  }

  public Window dilation(long... dilation) {
    return new Window(kernel, stride, padding, checked("dilation", dilation, 1), outputPadding);
  }

  /** What a transposed convolution adds at the end of each dimension of its output. */
  public Window outputPadding(long... outputPadding) {
    return new Window(
        kernel, stride, padding, dilation, checked("output padding", outputPadding, 0));
  }

  long[] kernelIn(int dims) {
    return spread("kernel", kernel, dims);
  }

  long[] strideIn(int dims, long... otherwise) {
    return spread("stride", stride == null ? otherwise : stride, dims);
  }

  long[] paddingIn(int dims) {
    return spread("padding", padding, dims);
  }

  long[] dilationIn(int dims) {
    return spread("dilation", dilation, dims);
  }

  long[] outputPaddingIn(int dims) {
    long[] sizes = spread("output padding", outputPadding, dims);
    for (int dim = 0; dim < dims; dim++) {
      long limit = Math.max(strideIn(dims, 1)[dim], dilationIn(dims)[dim]);
      Require.that(
          sizes[dim] < limit,
          "output padding must be below the stride or the dilation, here "
              + limit
              + ", not "
              + sizes[dim]);
    }
    return sizes;
  }

  void requireNoOutputPadding() {
    Require.that(
        Arrays.stream(outputPadding).allMatch(size -> size == 0),
        "only a transposed convolution has output padding");
  }

  private static long[] checked(String name, long[] sizes, long least) {
    for (long size : sizes) {
      Require.atLeast(name, size, least);
    }
    return sizes.clone();
  }

  private static long[] spread(String name, long[] sizes, int dims) {
    if (sizes.length == 1) {
      return LongStream.range(0, dims).map(dim -> sizes[0]).toArray();
    }
    Require.that(
        sizes.length == dims,
        name + " " + Arrays.toString(sizes) + " does not fit a " + dims + "-d layer");
    return sizes;
  }
}
