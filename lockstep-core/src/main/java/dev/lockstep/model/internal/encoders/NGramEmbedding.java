package dev.lockstep.model.internal.encoders;

import dev.lockstep.graph.internal.BagLookup;
import dev.lockstep.graph.internal.Value;
import dev.lockstep.model.internal.columns.NGramColumn;
import dev.lockstep.nn.EmbeddingBag;
import dev.lockstep.nn.Parameter;
import dev.lockstep.nn.internal.ParameterState;
import dev.lockstep.nn.internal.RemoteTable;
import dev.lockstep.tensor.DType;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.Tensors;
import dev.lockstep.tensor.internal.ops.DeviceTensors;
import java.util.Map;
import java.util.function.BiConsumer;

/**
 * A text's vector: the sum of its n-grams' rows of {@code weight}, weighted by their TF-IDF vector,
 * which has the length 1. An empty text gives zeros.
 */
public final class NGramEmbedding extends ColumnEncoder implements RemoteTable.User {
  private static final double DEVIATION = 0.01;

  private final String input;
  private final float[] weights;
  private final Parameter table;

  public NGramEmbedding(NGramColumn column, int width) {
    super(column);
    input = column.input();
    weights = column.weights();
    table = parameter("weight", Parameter.normal(DEVIATION, column.ids(), width).sparse());
  }

  @Override
  public Tensor embed(Tensors inputs) {
    Tensor ids = inputs.get(input).to(DType.INT64);
    Tensor present = ids.ne(-1);
    Tensor all =
        DeviceTensors.beside(Tensor.of(weights), ids).indexSelect(0, ids.relu().reshape(-1));
    Tensor own = all.reshape(ids.shape()).mul(present);
    Tensor shares = own.div(own.square().sum(1).sqrt().unsqueeze(1)).maskedSelect(present);
    Tensor lengths = present.sum(1);
    return new EmbeddingBag(table, EmbeddingBag.Mode.SUM)
        .forward(
            ids.maskedSelect(present),
            lengths.cumsum(0).sub(lengths),
            DeviceTensors.beside(shares, table.tensor()));
  }

  @Override
  public Value describeEmbedded(Map<String, Value> inputs) {
    return new BagLookup(table, BagLookup.Reduction.SUM, id -> weights[id])
        .of(Value.named(inputs, input));
  }

  @Override
  public void lookups(Tensors inputs, BiConsumer<ParameterState, Tensor> tableAndIds) {
    tableAndIds.accept(table, inputs.get(input).to(DType.INT64));
  }
}
