package dev.lockstep.tensor.internal;

import dev.lockstep.tensor.Tensor;
import java.util.function.Consumer;

/** To be removed: use {@code dev.lockstep.tensor.GradientHook}. */
public final class GradientHook implements AutoCloseable {
  private final dev.lockstep.tensor.GradientHook hook;

  public GradientHook(Consumer<Tensor> action) {
    hook = new dev.lockstep.tensor.GradientHook(action);
  }

  public void attach(Tensor tensor) {
    hook.attach(tensor);
  }

  @Override
  public void close() {
    hook.close();
  }
}
