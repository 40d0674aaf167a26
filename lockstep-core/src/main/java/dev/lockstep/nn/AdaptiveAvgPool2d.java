package dev.lockstep.nn;

import dev.lockstep.graph.internal.Pools;
import dev.lockstep.graph.internal.Value;
import dev.lockstep.tensor.Tensor;

/** Averages {@code [rows, channels, height, width]} down to a fixed size; 1 is global pooling. */
public final class AdaptiveAvgPool2d extends Module {
  private final long size;

  public AdaptiveAvgPool2d(long size) {
    this.size = size;
  }

  @Override
  public Tensor forward(Tensor input) {
    return Kernels.call("adaptive_avg_pool2d", input, size);
  }

  @Override
  protected Value describe(Value input) {
    return Pools.adaptiveAverage(input, size, size);
  }
}
