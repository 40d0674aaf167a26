package dev.lockstep.graph.internal;

import dev.lockstep.tensor.Tensor;
import java.util.Arrays;

/** The sum or the mean of the rows of each bag. Bags are the rows of the ids, padded with -1. */
public record BagLookup(Weight table, boolean mean) implements TableRead {
  /** The ids that are no padding, with the bag of each, and where each bag starts and ends. */
  @SuppressWarnings("ArrayRecordComponent") // Never compared.
  private record Bags(Tensor places, long[] owners, long[] starts) {}

  public Value of(Value ids) {
    Undescribed.unlessFitting(ids.dim() == 2, ids);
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
                      mean ? 1 : 0,
                      false,
                      null,
                      true)
                  .get(0));
        });
  }

  @Override
  public Rows rows(Tensor ids, Tensor gradient) {
    Bags bags = bags(ids);
    float[] shares = new float[bags.starts().length - 1];
    for (int bag = 0; bag < shares.length; bag++) {
      shares[bag] = mean ? 1f / Math.max(1, bags.starts()[bag + 1] - bags.starts()[bag]) : 1;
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
