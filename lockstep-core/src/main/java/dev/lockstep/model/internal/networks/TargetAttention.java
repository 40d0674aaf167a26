package dev.lockstep.model.internal.networks;

import dev.lockstep.graph.internal.Aten;
import dev.lockstep.graph.internal.Value;
import dev.lockstep.model.internal.columns.Column;
import dev.lockstep.model.internal.columns.Features;
import dev.lockstep.model.internal.columns.SequenceColumn;
import dev.lockstep.nn.Module;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.internal.ops.DeviceTensors;
import java.util.List;

/**
 * Pools a history by each item's bearing on a target, as the Deep Interest Network does (Zhou et
 * al., 2018). A perceptron weighs each item, and there is no softmax, so the sum also tells how
 * much of the history bears on the target. Each member of an ensemble has its own perceptron, for
 * its own part of the embeddings.
 *
 * <p>The perceptron sees both vectors scaled to a root mean square of 1. The products of embeddings
 * as they start are too small to learn from.
 */
final class TargetAttention extends Module {
  private static final int UNITS = 16;
  private static final double EPSILON = 1e-5;

  private final int members;
  private final int width;
  private final EnsembleNetwork.Layer hidden;
  private final EnsembleNetwork.Layer head;

  /** {@code width} is that of one member's embeddings. */
  TargetAttention(int members, int width) {
    this.members = members;
    this.width = width;
    hidden = child("hidden", new EnsembleNetwork.Layer(members, 3L * width, UNITS));
    head = child("head", new EnsembleNetwork.Layer(members, UNITS, 1));
  }

  /** How many items the sequences of one row have room for. */
  static long places(Features features) {
    return features.of(SequenceColumn.class).stream().mapToLong(Column::width).sum();
  }

  /** Those of one member for one row. */
  static double multiplications(Features features, int width) {
    return places(features) * (3.0 * width + 1) * UNITS;
  }

  /**
   * Has the shape of {@code target}, and is 0 for an empty history.
   *
   * @param target {@code [rows, 1, members × width]}
   * @param history {@code [rows, length, members × width]}
   * @param present {@code [rows, length]}, which is 0 for padding and else 1
   */
  Tensor pool(Tensor target, Tensor history, Tensor present) {
    long rows = history.size(0);
    long length = history.size(1);
    Tensor items = history.reshape(rows, length, members, width).permute(2, 0, 1, 3).contiguous();
    Tensor keys = normalised(items);
    Tensor query = normalised(target.reshape(rows, 1, members, width).permute(2, 0, 1, 3));
    Tensor pairs = Tensor.cat(List.of(keys, query.expand(keys.shape()), keys.mul(query)), 3);
    Tensor weights =
        head.forward(hidden.forward(pairs.reshape(members, rows * length, 3L * width)).relu())
            .reshape(members, rows, length, 1)
            .mul(DeviceTensors.beside(present, history).unsqueeze(2));
    return items.mul(weights).sum(2).transpose(0, 1).reshape(target.shape());
  }

  /** As {@link #pool}, as nodes. */
  Value describePooled(Value target, Value history, Value present) {
    long rows = history.size(0);
    long length = history.size(1);
    Value items = history.reshape(rows, length, members, width).permute(2, 0, 1, 3).contiguous();
    Value keys = normalised(items);
    Value query = normalised(target.reshape(rows, 1, members, width).permute(2, 0, 1, 3));
    Value pairs = Value.cat(List.of(keys, query.expand(keys.shape()), keys.mul(query)), 3);
    Value weights =
        applied(head, applied(hidden, pairs.reshape(members, rows * length, 3L * width)).relu())
            .reshape(members, rows, length, 1)
            .mul(present.unsqueeze(2));
    return items.mul(weights).sum(2).transpose(0, 1).reshape(target.shape());
  }

  private static Tensor normalised(Tensor vectors) {
    return vectors.mul(vectors.square().mean(3).add(EPSILON).rsqrt().unsqueeze(3));
  }

  private Value normalised(Value vectors) {
    Value squares = vectors.mul(vectors).sum(3).mul(1.0 / width).add(EPSILON).unsqueeze(3);
    Value scale = Aten.like("rsqrt.out", squares);
    Value units = vectors.mul(scale);
    return units.withGradient(
        vectors,
        gradient -> {
          Value along = gradient.mul(units).sum(3).mul(1.0 / width).unsqueeze(3);
          return gradient.sub(units.mul(along)).mul(scale);
        });
  }
}
