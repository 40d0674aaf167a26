package dev.lockstep.strategy.internal.reduce;

import dev.lockstep.tensor.Tensor;

/** A weight's gradient, as a product that each replica forms its own rows of. */
public interface RowProduct {
  /**
   * Some whole rows of a weight, as it lies in memory, and their part of the sum.
   *
   * @param start the first element's place in the weight
   * @param address that of {@code sum}
   */
  record Part(long start, long length, Tensor sum, long address) {}

  /** Writes the part's rows times {@code factor}, or with {@code added} adds them. */
  void writeTo(Part part, double factor, boolean added);

  /** By libtorch, of two matrices. */
  static RowProduct of(Tensor left, Tensor right) {
    return (part, factor, added) -> {
      long width = right.size(1);
      long rows = part.length() / width;
      Tensor.call(
          "addmm_",
          part.sum().reshape(rows, width),
          left.narrow(0, part.start() / width, rows),
          right,
          added ? 1 : 0,
          factor);
    };
  }
}
