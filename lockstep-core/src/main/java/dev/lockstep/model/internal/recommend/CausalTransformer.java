package dev.lockstep.model.internal.recommend;

import dev.lockstep.model.internal.columns.BertConfig;
import dev.lockstep.model.internal.encoders.BertLayer;
import dev.lockstep.model.internal.encoders.NamedParts;
import dev.lockstep.model.internal.encoders.PackedTokens;
import dev.lockstep.nn.Dropout;
import dev.lockstep.nn.Embedding;
import dev.lockstep.nn.LayerNorm;
import dev.lockstep.nn.Parameter;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.Tensors;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** SASRec (Kang and McAuley, 2018), with BERT's post-norm blocks. */
final class CausalTransformer extends HistoryEncoder {
  private static final double EPS = 1e-5;

  private final Embedding positions;
  private final LayerNorm norm;
  private final Dropout dropout;
  private final List<BertLayer> layers = new ArrayList<>();

  CausalTransformer(RecommenderSizes sizes) {
    int width = sizes.width();
    positions =
        child(
            "positions",
            new Embedding(Parameter.normal(ItemVectors.DEVIATION, sizes.maxLength(), width)));
    norm = child("norm", new LayerNorm(new long[] {width}, EPS));
    dropout = child("dropout", new Dropout(sizes.dropout()));
    BertConfig config =
        new BertConfig(
            BertConfig.Family.BERT,
            1,
            width,
            sizes.layers(),
            sizes.heads(),
            4 * width,
            sizes.maxLength(),
            0,
            0,
            "gelu",
            EPS,
            sizes.dropout(),
            sizes.dropout());
    for (int i = 0; i < sizes.layers(); i++) {
      layers.add(new BertLayer(config, child("layer" + i, new NamedParts())));
    }
  }

  @Override
  Tensor states(Tensor items, PackedTokens events, Tensors users) {
    long[] places = new long[events.ids.length];
    Arrays.setAll(places, i -> i - events.starts[(int) events.rows[i]]);
    Tensor hidden = dropout.forward(norm.forward(items.add(positions.forward(Tensor.of(places)))));
    PackedTokens.Layout layout = events.layout(hidden).causal();
    for (BertLayer layer : layers) {
      hidden = layer.forward(hidden, layout);
    }
    return hidden;
  }
}
