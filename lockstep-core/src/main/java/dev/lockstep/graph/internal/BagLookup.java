package dev.lockstep.graph.internal;

import dev.lockstep.graph.internal.onnx.OnnxValue;
import dev.lockstep.internal.RowIndex;
import dev.lockstep.tensor.Tensor;
import java.util.Arrays;
import java.util.List;
import java.util.function.IntToDoubleFunction;
import org.jspecify.annotations.Nullable;

/**
 * Pools the rows of each bag. Bags are the rows of the ids, padded with -1.
 *
 * @param weights null, or for a sum, that of each id. A bag's are scaled to a vector of length 1.
 */
public record BagLookup(Weight table, Reduction reduction, @Nullable IntToDoubleFunction weights)
    implements TableRead {
  /** Of an empty bag, each is 0. */
  public enum Reduction {
    SUM,
    MEAN,
    MAX
  }

  /**
   * Bags end to end, with a factor for each member, and where each bag starts and the last one
   * ends.
   */
  @SuppressWarnings("ArrayRecordComponent") // Never compared.
  private record Bags(long[] members, float[] factors, long[] starts) {
    /** Of these rows of a matrix, which are those of the members. */
    Tensor sums(Tensor matrix, Tensor places) {
      return Tensor.call(
              "embedding_bag",
              matrix,
              places,
              Tensor.of(starts),
              false,
              0,
              false,
              Tensor.of(factors),
              true)
          .get(0);
    }

    /**
     * A bag for each of the distinct members, which it adds to {@code index}, of the bags that have
     * it.
     */
    Bags transposed(RowIndex index) {
      int[] places = new int[members.length];
      Arrays.setAll(places, i -> index.add(members[i]));
      long[] ends = new long[index.size() + 1];
      for (int place : places) {
        ends[place]++;
      }
      for (int place = 1; place < ends.length; place++) {
        ends[place] += ends[place - 1];
      }
      // Filled from the back, which turns each end into a start.
      Bags owners = new Bags(new long[members.length], new float[members.length], ends);
      for (int bag = starts.length - 2; bag >= 0; bag--) {
        for (int i = (int) starts[bag + 1] - 1; i >= starts[bag]; i--) {
          int at = (int) --ends[places[i]];
          owners.members[at] = bag;
          owners.factors[at] = factors[i];
        }
      }
      return owners;
    }
  }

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
              bags.sums(table.tensor().detach(), table.places(Tensor.of(bags.members()))));
        });
  }

  @Override
  public List<OnnxValue> export(Node node, Translation to) {
    Undescribed.unless(weights == null, "ONNX has no form of a weighted bag");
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

  /** Each row once, since the texts of a batch share most of their n-grams. */
  @Override
  public Rows rows(Tensor ids, Tensor gradient) {
    Bags bags = bags(ids);
    RowIndex distinct = new RowIndex(bags.members().length);
    Bags owners = bags.transposed(distinct);
    return new Rows(
        table.places(Tensor.of(distinct.ids())).toLongArray(),
        owners.sums(gradient, Tensor.of(owners.members())));
  }

  private Bags bags(Tensor ids) {
    long[] all = ids.toLongArray();
    long[] starts = new long[(int) ids.size(0) + 1];
    int length = all.length / (starts.length - 1);
    int count = 0;
    for (int bag = 1; bag < starts.length; bag++) {
      for (int i = (bag - 1) * length; i < bag * length; i++) {
        if (all[i] != -1) {
          all[count++] = all[i];
        }
      }
      starts[bag] = count;
    }
    Bags bags = new Bags(Arrays.copyOf(all, count), new float[count], starts);
    for (int bag = 1; bag < starts.length; bag++) {
      weigh(bags, (int) starts[bag - 1], (int) starts[bag]);
    }
    return bags;
  }

  private void weigh(Bags bags, int from, int to) {
    float[] factors = bags.factors();
    if (weights == null) {
      Arrays.fill(factors, from, to, reduction == Reduction.MEAN ? 1f / (to - from) : 1);
      return;
    }
    double squares = 0;
    for (int i = from; i < to; i++) {
      factors[i] = (float) weights.applyAsDouble((int) bags.members()[i]);
      squares += factors[i] * factors[i];
    }
    float scale = (float) (1 / Math.sqrt(squares));
    for (int i = from; i < to; i++) {
      factors[i] *= scale;
    }
  }
}
