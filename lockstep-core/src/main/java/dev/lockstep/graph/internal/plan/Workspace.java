package dev.lockstep.graph.internal.plan;

import dev.lockstep.tensor.DType;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.internal.onednn.Scratchpad;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/** The memory that one worker's plans share, since only one of them runs at a time. */
public final class Workspace implements AutoCloseable {
  final Scratchpad scratch = new Scratchpad();

  /** For the threads that multiply this worker's factors. */
  private final Map<Thread, Scratchpad> ofReaders = new ConcurrentHashMap<>();

  private @Nullable Tensor block;

  /** At least so many bytes. If that takes a new block, earlier plans are no longer current. */
  Tensor reserve(long bytes) {
    if (block == null || block.numel() < bytes) {
      free();
      block = Tensor.empty(DType.UINT8, bytes).keep();
    }
    return block;
  }

  boolean has(Tensor reserved) {
    return reserved.equals(block);
  }

  Scratchpad scratchOfReader() {
    return ofReaders.computeIfAbsent(Thread.currentThread(), thread -> new Scratchpad());
  }

  @Override
  public void close() {
    free();
    scratch.close();
    ofReaders.values().forEach(Scratchpad::close);
  }

  private void free() {
    if (block != null) {
      block.close();
      block = null;
    }
  }
}
