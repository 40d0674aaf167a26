package dev.lockstep.nn;

import dev.lockstep.graph.internal.Pools;
import dev.lockstep.graph.internal.Value;
import dev.lockstep.tensor.Tensor;

/** Averages {@code [rows, channels, length]} down to a fixed size; 1 is global pooling. */
public final class AdaptiveAvgPool1d extends Module {
  private final long size;

  public AdaptiveAvgPool1d(long size) {
    this.size = size;
  }

  @Override
  public Tensor forward(Tensor input) {
    return Kernels.call("adaptive_avg_pool1d", input, size);
  }

  @Override
  protected Value describe(Value input) {
    return Kernels.asImage(1, input, image -> Pools.adaptiveAverage(image, 1, size));
  }
}
