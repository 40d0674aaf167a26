package dev.lockstep.tensor.internal;

import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The tensors of one scope. {@code Scope} is its face in the API, and states the contract. */
public final class TensorArena implements AutoCloseable {
  private final ThreadContext context = ThreadContext.current();
  private final @Nullable TensorArena outer = context.arena;
  private final Thread thread = Thread.currentThread();
  private final List<NativeTensor> tensors = new ArrayList<>();
  private boolean closed;

  private TensorArena() {}

  public static TensorArena open() {
    TensorArena arena = new TensorArena();
    arena.context.arena = arena;
    return arena;
  }

  /** Takes a tensor out of whichever arena has it. */
  public static void release(NativeTensor tensor) {
    tensor.owner = null;
  }

  public boolean owns(NativeTensor tensor) {
    return tensor.owner == this;
  }

  public void escape(NativeTensor tensor) {
    if (owns(tensor)) {
      assign(tensor, outer);
    }
  }

  public void clear() {
    if (Thread.currentThread() != thread) {
      throw new IllegalStateException(
          "a scope belongs to the thread that opened it: " + thread.getName());
    }
    for (int i = tensors.size() - 1; i >= 0; i--) {
      if (owns(tensors.get(i))) {
        Handles.free(tensors.get(i));
      }
    }
    tensors.clear();
  }

  @Override
  public void close() {
    if (closed) {
      return;
    }
    clear();
    while (context.arena != null && context.arena != this) {
      context.arena.close();
    }
    closed = true;
    context.arena = outer;
  }

  /** Takes its tensors out of it. Returns what frees them. */
  public Runnable handOver() {
    List<NativeTensor> own = tensors.stream().filter(this::owns).toList();
    own.forEach(TensorArena::release);
    return () -> own.forEach(Handles::free);
  }

  /** Closes it but frees nothing, as if each of its tensors had been kept. */
  public void abandon() {
    tensors.stream().filter(this::owns).forEach(TensorArena::release);
    close();
  }

  static void assign(NativeTensor tensor, @Nullable TensorArena arena) {
    tensor.owner = arena;
    if (arena != null) {
      arena.tensors.add(tensor);
    } else {
      tensor.unscoped = UnscopedMemory.add(tensor);
    }
  }
}
