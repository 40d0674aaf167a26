package dev.lockstep.strategy.internal.weights;

import dev.lockstep.tensor.DType;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.Tensors;

/**
 * An embedding table with its optimizer's state. Only the rows that a step looked up are read or
 * written.
 */
public final class SparseTable implements AutoCloseable {
  private final Tensor weights;
  private final Tensors state;

  /** Takes over the weights and their state. */
  public SparseTable(Tensor weights, Tensors state) {
    this.weights = weights.keep();
    this.state = state;
  }

  public Tensor weights() {
    return weights;
  }

  public Tensors state() {
    return state;
  }

  /** A copy of these rows of a table on the host, in the current scope. */
  public Tensor gather(long[] ids) {
    Tensor rows = Tensor.empty(DType.FLOAT32, ids.length, weights.size(1));
    if (ids.length > 0) {
      new HostMatrix(weights).gather(ids, new HostMatrix(rows));
    }
    return rows;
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
    Tensor sums = Tensor.zeros(count, values.size(1));
    new HostMatrix(sums).add(new HostMatrix(values), entries, 1, count);
    return sums;
  }
}
