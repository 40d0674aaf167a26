package dev.lockstep.tensor;

import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Frees the tensors that this thread makes while it is open. Scopes nest, and a tensor belongs to
 * the innermost. Every training step runs in one.
 *
 * <pre>{@code
 * try (Scope scope = Scope.open()) {
 *   return scope.escape(x.mul(2).add(1));   // the product is freed; the sum moves outward
 * }
 * }</pre>
 *
 * <p>A tensor made outside every scope lives until it is closed or garbage-collected. Lockstep asks
 * for a collection when such tensors pile up, so a scope spares a loop those pauses.
 */
public final class Scope implements AutoCloseable {
  private static final ThreadLocal<@Nullable Scope> INNERMOST = new ThreadLocal<>();

  private final @Nullable Scope outer;
  private final Thread thread = Thread.currentThread();
  private final List<Tensor> tensors = new ArrayList<>();
  private boolean closed;

  private Scope(@Nullable Scope outer) {
    this.outer = outer;
  }

  public static Scope open() {
    Scope scope = new Scope(INNERMOST.get());
    INNERMOST.set(scope);
    return scope;
  }

  /** Hands a tensor of this scope to the enclosing one. Any other tensor is left as it is. */
  public Tensor escape(Tensor tensor) {
    if (tensor.owner == this) {
      assign(tensor, outer);
    }
    return tensor;
  }

  /** Frees this scope's tensors, and stays open. */
  public void clear() {
    if (Thread.currentThread() != thread) {
      throw new IllegalStateException(
          "a scope belongs to the thread that opened it: " + thread.getName());
    }
    for (int i = tensors.size() - 1; i >= 0; i--) {
      Tensor tensor = tensors.get(i);
      if (tensor.owner == this) {
        tensor.close();
      }
    }
    tensors.clear();
  }

  /** Frees this scope's tensors, and closes any scope that was left open inside it. */
  @Override
  public void close() {
    if (closed) {
      return;
    }
    clear();
    for (Scope inner = INNERMOST.get(); inner != null && inner != this; inner = INNERMOST.get()) {
      inner.close();
    }
    closed = true;
    INNERMOST.set(outer);
  }

  /** Closes this scope but frees nothing, as if {@link Tensor#keep} had been called on each. */
  void abandon() {
    tensors.stream().filter(tensor -> tensor.owner == this).forEach(Tensor::keep);
    close();
  }

  static void adopt(Tensor tensor) {
    assign(tensor, INNERMOST.get());
  }

  private static void assign(Tensor tensor, @Nullable Scope scope) {
    tensor.owner = scope;
    if (scope != null) {
      scope.tensors.add(tensor);
    } else {
      tensor.unscoped = UnscopedMemory.add(tensor);
    }
  }
}
