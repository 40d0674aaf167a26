package dev.lockstep.nn;

import dev.lockstep.internal.Require;
import dev.lockstep.internal.Spelling;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.internal.Gpus;
import dev.lockstep.tensor.internal.ops.DeviceTensors;
import java.util.Arrays;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Shorthand for the libtorch operators behind the layers. */
final class Kernels {
  private Kernels() {}

  static Tensor call(String operator, @Nullable Object... arguments) {
    return Tensor.call(operator, arguments).get(0);
  }

  /** An operator that takes a table and ids, and then {@code rest}. */
  static Tensor lookUp(String operator, Parameter table, Tensor ids, Object... rest) {
    Tensor weights = table.tensor();
    Tensor places = table.places(ids);
    if (Gpus.holds(weights) && !Gpus.holds(places) && places.numel() > 0) {
      // A GPU would only say that an assertion has failed, and be useless from then on.
      Require.that(
          places.min().item() >= 0 && places.max().item() < weights.size(0),
          "an id is out of range: the table has " + Spelling.count(weights.size(0), "row"));
    }
    Tensor rows =
        call(operator, Stream.concat(Stream.of(weights, places), Arrays.stream(rest)).toArray());
    // A table that servers keep is looked up on the host.
    return table.isRemote() ? DeviceTensors.send(rows, Gpus.ofThread()) : rows;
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
