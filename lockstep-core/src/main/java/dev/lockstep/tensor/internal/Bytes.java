package dev.lockstep.tensor.internal;

import dev.lockstep.tensor.DType;
import dev.lockstep.tensor.Tensor;

/** Views of a contiguous tensor's memory as bytes, and back. */
public final class Bytes {
  private Bytes() {}

  public static Tensor of(Tensor contiguous) {
    return view(contiguous, DType.UINT8);
  }

  /** The bytes must start at a multiple of the type's size. */
  public static Tensor as(Tensor bytes, DType type, long... shape) {
    return view(bytes, type).reshape(shape);
  }

  private static Tensor view(Tensor values, DType type) {
    return values.numel() == 0
        ? Tensor.empty(type, 0)
        : Tensor.call(
                "view.dtype",
                Tensor.call("as_strided", values, new long[] {values.numel()}, new long[] {1})
                    .get(0),
                type)
            .get(0);
  }
}
