package dev.lockstep.strategy.internal.weights;

import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.Tensors;
import dev.lockstep.tensor.internal.Gpus;
import java.util.function.BiConsumer;
import java.util.function.UnaryOperator;

/**
 * An embedding table with its optimizer's state. Only the rows that a step looked up are read or
 * written.
 */
public final class SparseTable implements AutoCloseable {
  /**
   * libtorch's code for complex128. Copying by index goes element by element, so wide ones help.
   */
  private static final int SIXTEEN_BYTES = 9;

  private final Tensor weights;
  private final Tensors state;
  private final boolean wide;

  /** Takes over the weights and their state. */
  public SparseTable(Tensor weights, Tensors state) {
    this.weights = weights.keep();
    this.state = state;
    wide =
        weights.size(1) % 4 == 0
            && weights.isContiguous()
            && Tensor.call("sym_storage_offset", weights).get(0).item() == 0;
  }

  public Tensor weights() {
    return weights;
  }

  public Tensors state() {
    return state;
  }

  /** A copy of these rows, in the current scope. */
  public Tensor gather(long[] ids) {
    return sumBags(weights, Tensor.of(ids), Tensor.arange(ids.length + 1L));
  }

  /** Has {@code change} work on copies of some rows of the weights and of {@code used} state. */
  void update(Tensor ids, Tensors used, BiConsumer<Tensor, Tensors> change) {
    Tensor singles = Gpus.holds(weights) ? null : Tensor.arange(ids.numel() + 1);
    UnaryOperator<Tensor> gather =
        whole -> singles == null ? whole.indexSelect(0, ids) : sumBags(whole, ids, singles);
    Tensor ownWeights = gather.apply(weights);
    Tensors ownState = used.map(gather);
    change.accept(ownWeights, ownState);
    writeBack(weights, ids, ownWeights);
    ownState.asMap().forEach((name, part) -> writeBack(state.get(name), ids, part));
  }

  @Override
  public void close() {
    weights.close();
    state.asMap().values().forEach(Tensor::close);
  }

  /**
   * Adds row {@code i} of {@code values} to row {@code places[i]} of a new matrix of {@code count}
   * rows, in order.
   */
  public static Tensor sumInto(Tensor values, long[] places, int count) {
    long[] entries = new long[places.length];
    for (int row = 0; row < places.length; row++) {
      entries[row] = (long) row << 32 | places[row];
    }
    return places.length == 0 ? Tensor.zeros(count, values.size(1)) : merge(values, entries, count);
  }

  /**
   * As {@link #sumInto}, by sorting into bags. Each entry has a row of {@code values} in its high
   * half, and its place in the low.
   */
  public static Tensor merge(Tensor values, long[] entries, int count) {
    long[] starts = new long[count + 1];
    long[] order = sortByPlace(entries, starts);
    return sumBags(values, Tensor.of(order), Tensor.of(starts));
  }

  /**
   * Returns the entries' rows, and fills in where each place's begin among them. The command's
   * script names this method, for the optimising compiler.
   */
  private static long[] sortByPlace(long[] entries, long[] starts) {
    for (long entry : entries) {
      starts[(int) entry]++;
    }
    for (int place = 1; place < starts.length; place++) {
      starts[place] += starts[place - 1];
    }
    long[] order = new long[entries.length];
    for (int i = entries.length - 1; i >= 0; i--) {
      order[(int) --starts[(int) entries[i]]] = entries[i] >>> 32;
    }
    return order;
  }

  /** Also the quickest way to gather rows, as bags of one: this kernel prefetches. */
  private static Tensor sumBags(Tensor matrix, Tensor rows, Tensor offsets) {
    return Tensor.call("embedding_bag", matrix, rows, offsets, false, 0, false, null, true).get(0);
  }

  private void writeBack(Tensor whole, Tensor rows, Tensor part) {
    if (Gpus.holds(whole)) {
      Tensor.call("index_copy_", whole, 0, rows, part);
      return;
    }
    UnaryOperator<Tensor> view =
        tensor ->
            wide && tensor.size(1) > 1
                ? Tensor.call("view.dtype", tensor, SIXTEEN_BYTES).get(0)
                : tensor;
    Tensor source = view.apply(part);
    // Quicker than index_copy_, which starts its inner loop afresh for each row.
    Tensor.call(
        "scatter_.src", view.apply(whole), 0, rows.unsqueeze(1).expand(source.shape()), source);
  }
}
