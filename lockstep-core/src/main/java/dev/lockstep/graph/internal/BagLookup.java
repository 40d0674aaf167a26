package dev.lockstep.graph.internal;

import dev.lockstep.graph.internal.onnx.OnnxValue;
import dev.lockstep.tensor.Tensor;
import java.util.Arrays;
import java.util.List;

/** Pools the rows of each bag. Bags are the rows of the ids, padded with -1. */
public record BagLookup(Weight table, Reduction reduction) implements TableRead {
  /** Of an empty bag, each is 0. */
  public enum Reduction {
    SUM,
    MEAN,
    MAX
  }

  /** The ids that are no padding, with the bag of each, and where each bag starts and ends. */
  @SuppressWarnings("ArrayRecordComponent") // Never compared.
  private record Bags(Tensor places, long[] owners, long[] starts) {}

  public Value of(Value ids) {
    Undescribed.unlessFitting(ids.dim() == 2, ids);
    ids.graph().requireForPlan(reduction != Reduction.MAX, "a bag's maximum has no plan");
    return read(ids, ids.size(0));
  }

  @Override
  public void bind(Node node, Binding on) {
    Tensor ids = on.tensor(node.input(0));
    Tensor pooled = on.tensor(node.output());
    on.run(
        () -> {
          Bags bags = bags(ids);
          pooled.copyFrom(
              Tensor.call(
                      "embedding_bag",
                      table.tensor().detach(),
                      bags.places(),
                      Tensor.of(bags.starts()),
                      false,
                      reduction == Reduction.MEAN ? 1 : 0,
                      false,
                      null,
                      true)
                  .get(0));
        });
  }

  @Override
  public List<OnnxValue> export(Node node, Translation to) {
    OnnxValue ids = to.of(node.input(0));
    OnnxValue present = ids.test("GreaterOrEqual", 0).unsqueeze(2);
    OnnxValue rows = to.stored(table.tensor()).gather(0, ids.apply("Max", 0));
    OnnxValue counts = present.to(rows.type()).reduce("ReduceSum", 1, false);
    if (reduction == Reduction.MAX) {
      OnnxValue largest =
          rows.where(present, Double.NEGATIVE_INFINITY).reduce("ReduceMax", 1, false);
      return List.of(largest.where(counts.test("Greater", 0), 0));
    }
    OnnxValue sums = rows.where(present, 0).reduce("ReduceSum", 1, false);
    return List.of(reduction == Reduction.MEAN ? sums.apply("Div", counts.apply("Max", 1)) : sums);
  }

  @Override
  public Rows rows(Tensor ids, Tensor gradient) {
    Bags bags = bags(ids);
    float[] shares = new float[bags.starts().length - 1];
    for (int bag = 0; bag < shares.length; bag++) {
      shares[bag] =
          reduction == Reduction.MEAN
              ? 1f / Math.max(1, bags.starts()[bag + 1] - bags.starts()[bag])
              : 1;
    }
    Tensor scaled = gradient.mul(Tensor.of(shares, shares.length, 1));
    return new Rows(bags.places().toLongArray(), scaled.indexSelect(0, Tensor.of(bags.owners())));
  }

  private Bags bags(Tensor ids) {
    long[] all = ids.toLongArray();
    long[] owners = new long[all.length];
    long[] starts = new long[(int) ids.size(0) + 1];
    int length = all.length / (starts.length - 1);
    int count = 0;
    for (int i = 0; i < all.length; i++) {
      if (all[i] != -1) {
        owners[count] = i / length;
        all[count++] = all[i];
      }
      starts[i / length + 1] = count;
    }
    return new Bags(
        table.places(Tensor.of(Arrays.copyOf(all, count))), Arrays.copyOf(owners, count), starts);
  }
}
