package dev.lockstep.nn;

import dev.lockstep.internal.Require;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** A convolution over {@code [rows, channels, height, width]}. */
public final class Conv2d extends Convolution {
  public Conv2d(long inputs, long outputs, long kernel) {
    this(inputs, outputs, Window.of(kernel));
  }

  public Conv2d(long inputs, long outputs, Window window) {
    this(inputs, outputs, window, 1, true);
  }

  public Conv2d(long inputs, long outputs, Window window, int groups, boolean bias) {
    super(2, false, inputs, outputs, window, groups, bias);
  }

  /**
   * Takes given parameters, such as ones that start from other values; {@code weight} is {@code
   * [outputs, inputs / groups, height, width]}.
   */
  public Conv2d(Parameter weight, @Nullable Parameter bias, Window window, int groups) {
    super(2, false, new Weights(weight, bias), window, groups);
    long[] shape = weight.shape();
    Require.that(
        shape.length == 4
            && Arrays.equals(Arrays.copyOfRange(shape, 2, 4), window.kernelIn(2))
            && groups > 0
            && shape[0] % groups == 0,
        "a weight of shape %s does not fit a kernel of %s in %d groups"
            .formatted(Arrays.toString(shape), Arrays.toString(window.kernelIn(2)), groups));
  }
}
