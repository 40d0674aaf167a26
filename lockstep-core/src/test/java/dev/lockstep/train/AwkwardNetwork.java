package dev.lockstep.train;

import dev.lockstep.nn.Buffer;
import dev.lockstep.nn.Embedding;
import dev.lockstep.nn.Linear;
import dev.lockstep.nn.Module;
import dev.lockstep.nn.internal.ParameterState;
import dev.lockstep.nn.internal.RemoteTable;
import dev.lockstep.tensor.DType;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.Tensors;
import java.util.function.BiConsumer;

/**
 * Has a sparse table whose ids repeat, a wide layer that runs twice, one whose weight is also used
 * bare, a head that only some rows use, one that none does, and a buffer that counts the rows.
 */
final class AwkwardNetwork extends Module implements RemoteTable.User {
  private final Embedding table = child("table", Embedding.sparse(50, 4));
  private final Linear wide = child("wide", new Linear(4, 300));
  private final Linear tied = child("tied", new Linear(4, 300));
  private final Linear head = child("head", new Linear(300, 2));
  private final Linear rare = child("rare", new Linear(4, 2));
  private final Buffer rows = buffer("rows", Tensor.zeros(1));

  AwkwardNetwork() {
    child("unused", new Linear(2, 2));
  }

  private static Tensor ids(Tensor x) {
    return x.select(1, 1).abs().mul(10.0).to(DType.INT64);
  }

  @Override
  public void lookups(Tensors inputs, BiConsumer<ParameterState, Tensor> tableAndIds) {
    tableAndIds.accept(table.weight(), ids(inputs.only()));
  }

  @Override
  public Tensor forward(Tensor x) {
    if (isTraining()) {
      rows.update(new double[] {x.size(0)}, sums -> rows.tensor().addInPlace(Tensor.of(sums), 1));
    }
    Tensor hidden =
        wide.forward(x.add(table.forward(ids(x))))
            .add(tied.forward(x))
            .add(wide.forward(x.neg()))
            .tanh();
    Tensor output =
        head.forward(hidden).add(hidden.matmul(tied.weight().tensor()).narrow(1, 0, 2).mul(0.01));
    Tensor large = x.narrow(1, 2, 1).gt(1.5).to(DType.FLOAT32);
    return large.sum().item() > 0 ? output.add(rare.forward(x).mul(large)) : output;
  }
}
