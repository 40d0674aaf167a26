package dev.lockstep.strategy.internal.weights;

import dev.lockstep.tensor.Tensor;

/** A step's gradient of some rows of a table. */
public sealed interface RowSum {
  /** Each id's gradient is here once. */
  Tensor sums();

  /** The ids are distinct, and {@code sums} has a row for each. */
  @SuppressWarnings("ArrayRecordComponent") // Never compared.
  record OnHost(long[] ids, Tensor sums) implements RowSum {}

  /**
   * An id may repeat.
   *
   * @param places each id's row among the sums: those of one id all write the same update
   */
  record OnGpu(Tensor ids, Tensor sums, Tensor places) implements RowSum {}
}
