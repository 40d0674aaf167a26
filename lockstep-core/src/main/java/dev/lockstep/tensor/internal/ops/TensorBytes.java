package dev.lockstep.tensor.internal.ops;

import dev.lockstep.internal.Require;
import dev.lockstep.tensor.DType;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.internal.Handles;
import java.nio.ByteBuffer;
import org.bytedeco.javacpp.Pointer;

/** Views of a contiguous tensor's memory as bytes, and back. */
public final class TensorBytes {
  private TensorBytes() {}

  public static Tensor of(Tensor contiguous) {
    return view(contiguous, DType.UINT8);
  }

  /** The bytes must start at a multiple of the type's size. */
  public static Tensor as(Tensor bytes, DType type, long... shape) {
    return view(bytes, type).reshape(shape);
  }

  private static Tensor view(Tensor values, DType type) {
    long[] length = {values.numel()};
    if (length[0] == 0) {
      return Tensor.empty(type, 0);
    }
    Tensor flat = Tensor.call("as_strided", values, length, new long[] {1}).get(0);
    return Tensor.call("view.dtype", flat, type).get(0);
  }

  /** Where a contiguous tensor's elements are, for as long as it lives. */
  public static long address(Tensor contiguous) {
    return Handles.memoryOf(contiguous).address();
  }

  /** A contiguous tensor's memory, which must be under 2 GiB, for as long as it lives. */
  public static ByteBuffer buffer(Tensor contiguous) {
    int bytes = Math.toIntExact(contiguous.numel() * contiguous.dtype().bytes());
    return bytes == 0
        ? ByteBuffer.allocate(0)
        : Handles.bytes(Handles.memoryOf(contiguous), 0, bytes);
  }

  /** Fills a contiguous tensor from native memory, of which so many bytes can be read. */
  public static void fill(Tensor into, long address, long available) {
    long bytes = into.numel() * into.dtype().bytes();
    Require.that(bytes <= available, into + " cannot be filled from " + available + " bytes");
    Pointer.memcpy(Handles.memoryOf(into), at(address), bytes);
  }

  private static Pointer at(long place) {
    return new Pointer() {
      {
        address = place;
      }
    };
  }
}
