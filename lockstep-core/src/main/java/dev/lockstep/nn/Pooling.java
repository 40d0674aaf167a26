package dev.lockstep.nn;

import dev.lockstep.graph.internal.Pools;
import dev.lockstep.graph.internal.Value;
import dev.lockstep.internal.Require;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.internal.onednn.Primitives;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Maximum or average pooling in any number of dimensions. */
abstract class Pooling extends Module {
  private final String operator;
  private final boolean maximum;
  private final long[] kernel;
  private final long[] stride;
  private final long[] padding;
  private final long @Nullable [] dilation;

  Pooling(String kind, int dims, Window window) {
    window.requireNoOutputPadding();
    operator = kind + "_pool" + dims + "d";
    maximum = kind.equals("max");
    kernel = window.kernelIn(dims);
    stride = window.strideIn(dims, kernel);
    padding = window.paddingIn(dims);
    boolean dilated = Arrays.stream(window.dilationIn(dims)).anyMatch(gap -> gap != 1);
    Require.that(!dilated || maximum, "average pooling has no dilation");
    dilation = dilated ? window.dilationIn(dims) : null;
  }

  @Override
  public final Tensor forward(Tensor input) {
    return Kernels.keepingLayout(Kernels.call(operator, input, kernel, stride, padding, dilation));
  }

  @Override
  protected final Value describe(Value input) {
    List<Long> window = Kernels.inPlane(kernel, 1);
    Primitives.Sliding by =
        Kernels.sliding(stride, padding, dilation == null ? new long[] {1} : dilation);
    return Kernels.asImage(
        kernel.length,
        input,
        image -> maximum ? Pools.max(image, window, by) : Pools.average(image, window, by));
  }
}
