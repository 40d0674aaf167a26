package dev.lockstep.tensor.internal.onednn;

import dev.lockstep.tensor.DType;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.internal.ops.TensorBytes;
import java.util.ArrayList;
import java.util.List;

/** Working memory for kernels that run one at a time. */
public final class Scratchpad implements AutoCloseable {
  private static final long LEAST_BYTES = 1 << 16;

  /** Kernels keep the address that they were given. Each is twice the last or more. */
  private final List<Tensor> blocks = new ArrayList<>();

  private long size;
  private long address;

  /** The address of so many bytes, until this is closed. */
  long reserve(long bytes) {
    if (bytes > size) {
      long larger = Math.max(LEAST_BYTES, 2 * Long.highestOneBit(bytes - 1));
      Tensor block = Tensor.empty(DType.UINT8, larger).keep();
      blocks.add(block);
      size = larger;
      address = TensorBytes.address(block);
    }
    return address;
  }

  @Override
  public void close() {
    blocks.forEach(Tensor::close);
    blocks.clear();
    size = 0;
  }
}
