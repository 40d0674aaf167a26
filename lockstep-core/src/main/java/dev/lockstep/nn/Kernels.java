package dev.lockstep.nn;

import dev.lockstep.tensor.Tensor;
import org.jspecify.annotations.Nullable;

/** Shorthand for the libtorch operators behind the layers. */
final class Kernels {
  private Kernels() {}

  static Tensor call(String operator, @Nullable Object... arguments) {
    return Tensor.call(operator, arguments).get(0);
  }

  /**
   * A channels-last image, seen through views that make its gradient channels-last too. Flattening
   * hands back a channels-first gradient, which the larger layers below would each have to convert.
   */
  static Tensor keepingLayout(Tensor image) {
    if (image.dim() != 4 || image.isContiguous() || !image.requiresGrad()) {
      return image;
    }
    Tensor pixels = image.permute(0, 2, 3, 1);
    return pixels.isContiguous()
        ? pixels.flatten(1).reshape(pixels.shape()).permute(0, 3, 1, 2)
        : image;
  }

  static @Nullable Tensor valueOf(@Nullable Parameter parameter) {
    return parameter == null ? null : parameter.tensor();
  }
}
