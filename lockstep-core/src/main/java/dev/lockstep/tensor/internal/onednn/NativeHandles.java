package dev.lockstep.tensor.internal.onednn;

import java.util.ArrayDeque;
import java.util.Deque;
import java.util.function.LongConsumer;
import java.util.function.ToIntFunction;

/** Objects of oneDNN's that are destroyed together, the last first. */
final class NativeHandles implements AutoCloseable {
  private final Deque<Runnable> frees = new ArrayDeque<>();

  long own(ToIntFunction<long[]> create, LongConsumer destroy) {
    long made = Dnnl.create(create);
    frees.push(() -> destroy.accept(made));
    return made;
  }

  @Override
  public void close() {
    while (!frees.isEmpty()) {
      frees.pop().run();
    }
  }
}
