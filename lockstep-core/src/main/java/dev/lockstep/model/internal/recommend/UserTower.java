package dev.lockstep.model.internal.recommend;

import dev.lockstep.model.internal.columns.Features;
import dev.lockstep.model.internal.encoders.PackedTokens;
import dev.lockstep.nn.Dropout;
import dev.lockstep.nn.LayerNorm;
import dev.lockstep.nn.Linear;
import dev.lockstep.tensor.DType;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.Tensors;
import dev.lockstep.tensor.internal.ops.DeviceTensors;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The user's side of {@code two_tower}: a perceptron over the last item, a mean of all that favours
 * the later, and the user's columns.
 */
final class UserTower extends HistoryEncoder {
  /** An event counts e times as much as the one that is 1 / this before it. */
  private static final double RECENCY = 0.15;

  private final LayerNorm entry;
  private final Dropout dropout;
  private final @Nullable FeatureTower tower;
  private final Linear hidden;
  private final Linear out;
  private final LayerNorm norm;

  UserTower(RecommenderSizes sizes, @Nullable Features columns) {
    long width = sizes.width();
    entry = child("entry", new LayerNorm(width));
    dropout = child("dropout", new Dropout(sizes.dropout()));
    tower = columns == null ? null : child("tower", new FeatureTower(columns, sizes.width()));
    hidden = child("hidden", new Linear((columns == null ? 2 : 3) * width, 4 * width));
    out = child("out", new Linear(4 * width, width));
    norm = child("norm", new LayerNorm(width));
  }

  @Override
  Tensor states(Tensor items, PackedTokens events, Tensors users) {
    Tensor last = dropout.forward(entry.forward(items));
    PackedTokens.Layout layout = events.layout(last).causal();
    Tensor later =
        DeviceTensors.beside(Tensor.arange(layout.mask().size(3)), last)
            .to(DType.FLOAT32)
            .mul(RECENCY);
    Tensor mean = layout.join(layout.mask().add(later).softmax(-1).matmul(layout.split(last, 1)));
    List<Tensor> parts = new ArrayList<>(List.of(last, mean));
    if (tower != null) {
      parts.add(
          tower.embed(users).indexSelect(0, DeviceTensors.beside(Tensor.of(events.rows), last)));
    }
    return norm.forward(
        mean.add(dropout.forward(out.forward(hidden.forward(Tensor.cat(parts, 1)).relu()))));
  }
}
