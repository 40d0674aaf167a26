package dev.lockstep.tensor;

import dev.lockstep.tensor.internal.TensorArena;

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
  private final TensorArena arena = TensorArena.open();

  private Scope() {}

  public static Scope open() {
    return new Scope();
  }

  /** Hands a tensor of this scope to the enclosing one. Any other tensor is left as it is. */
  public Tensor escape(Tensor tensor) {
    arena.escape(tensor);
    return tensor;
  }

  /** Frees this scope's tensors, and stays open. */
  public void clear() {
    arena.clear();
  }

  /** Frees this scope's tensors, and closes any scope that was left open inside it. */
  @Override
  public void close() {
    arena.close();
  }
}
