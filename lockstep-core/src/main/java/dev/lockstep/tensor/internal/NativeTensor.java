package dev.lockstep.tensor.internal;

import org.bytedeco.pytorch.IValue;
import org.jspecify.annotations.Nullable;

/**
 * The native side of a tensor, which its superclass keeps out of the API. {@link Handles} works on
 * it, and a {@link TensorArena} frees it.
 */
public abstract class NativeTensor {
  final org.bytedeco.pytorch.Tensor handle;

  /** The handle as the dispatcher takes it, made when first needed. */
  volatile @Nullable IValue boxed;

  @Nullable TensorArena owner;

  /** Null unless it was made outside every scope, or has left the last. */
  UnscopedMemory.@Nullable Entry unscoped;

  /** Takes the handle over, and joins this thread's innermost scope. */
  protected NativeTensor(org.bytedeco.pytorch.Tensor handle) {
    this.handle = handle;
    TensorArena.assign(this, ThreadContext.current().arena);
  }

  /** One more of this class, which outlives {@code handle}, for code that cannot name the class. */
  protected abstract NativeTensor another(org.bytedeco.pytorch.Tensor handle);
}
