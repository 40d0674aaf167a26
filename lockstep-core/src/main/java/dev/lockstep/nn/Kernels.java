package dev.lockstep.nn;

import dev.lockstep.graph.internal.Undescribed;
import dev.lockstep.graph.internal.Value;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Spelling;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.internal.Gpus;
import dev.lockstep.tensor.internal.onednn.Primitives;
import dev.lockstep.tensor.internal.ops.DeviceTensors;
import java.util.Arrays;
import java.util.List;
import java.util.function.UnaryOperator;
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

  /**
   * Describes a layer of one or two dimensions by one of two. A sequence is an image of one line.
   */
  static Value asImage(int dims, Value input, UnaryOperator<Value> layer) {
    Undescribed.unlessFitting(input.dim() == dims + 2, input);
    return dims == 2 ? layer.apply(input) : layer.apply(input.unsqueeze(2)).squeeze(2);
  }

  static Primitives.Sliding sliding(long[] stride, long[] padding, long[] dilation) {
    return new Primitives.Sliding(inPlane(stride, 1), inPlane(padding, 0), inPlane(dilation, 1));
  }

  /** Sizes for the height and the width; {@code height} is that of a sequence. */
  static List<Long> inPlane(long[] sizes, long height) {
    return List.of(sizes.length == 2 ? sizes[0] : height, sizes[sizes.length - 1]);
  }

  static @Nullable Tensor valueOf(@Nullable Parameter parameter) {
    return parameter == null ? null : parameter.tensor();
  }
}
