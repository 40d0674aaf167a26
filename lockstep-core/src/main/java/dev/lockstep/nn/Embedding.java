package dev.lockstep.nn;

import dev.lockstep.graph.internal.Lookup;
import dev.lockstep.graph.internal.Value;
import dev.lockstep.internal.Require;
import dev.lockstep.tensor.Tensor;

/** Looks up one row of a table for each id. */
public final class Embedding extends Module {
  private final Parameter weight;
  private final long paddingId;

  /** A table with dense gradients, as PyTorch's default has. */
  public Embedding(long rows, long width) {
    this(Parameter.normal(1, rows, width));
  }

  /** Takes a given table; its gradients are sparse if it {@linkplain Parameter#sparse is}. */
  public Embedding(Parameter weight) {
    this(weight, -1);
  }

  private Embedding(Parameter weight, long paddingId) {
    this.weight = parameter("weight", weight);
    this.paddingId = paddingId;
  }

  /** A table with sparse gradients: a step costs what its rows cost, however large the table. */
  public static Embedding sparse(long rows, long width) {
    return new Embedding(Parameter.normal(1, rows, width).sparse());
  }

  /** A table whose row {@code paddingId} is zero and gets no gradient. */
  public static Embedding padded(long rows, long width, long paddingId) {
    Require.that(
        paddingId >= 0 && paddingId < rows,
        "the padding id " + paddingId + " is not among " + rows + " rows");
    return new Embedding(
        new Parameter(table -> table.fillNormal(0, 1).select(0, paddingId).fill(0), rows, width),
        paddingId);
  }

  public Parameter weight() {
    return weight;
  }

  @Override
  public Tensor forward(Tensor ids) {
    return Kernels.lookUp("embedding", weight, ids, paddingId, false, weight.isSparse());
  }

  @Override
  protected Value describe(Value ids) {
    return new Lookup(weight, paddingId).of(ids);
  }
}
