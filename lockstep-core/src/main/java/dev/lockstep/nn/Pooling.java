package dev.lockstep.nn;

import dev.lockstep.internal.Require;
import dev.lockstep.tensor.Tensor;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** Maximum or average pooling in any number of dimensions. */
abstract class Pooling extends Module {
  private final String operator;
  private final long[] kernel;
  private final long[] stride;
  private final long[] padding;
  private final long @Nullable [] dilation;

  Pooling(String kind, int dims, Window window) {
    operator = kind + "_pool" + dims + "d";
    kernel = window.kernelIn(dims);
    stride = window.strideIn(dims, kernel);
    padding = window.paddingIn(dims);
    boolean dilated = Arrays.stream(window.dilationIn(dims)).anyMatch(gap -> gap != 1);
    Require.that(!dilated || kind.equals("max"), "average pooling has no dilation");
    dilation = dilated ? window.dilationIn(dims) : null;
  }

  @Override
  public final Tensor forward(Tensor input) {
    return Kernels.keepingLayout(Kernels.call(operator, input, kernel, stride, padding, dilation));
  }
}
