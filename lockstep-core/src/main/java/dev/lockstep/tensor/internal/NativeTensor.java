package dev.lockstep.tensor.internal;

import java.util.function.Function;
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

  /**
   * Makes one more of this class, which outlives the handle given, for code that cannot name it.
   */
  final Function<org.bytedeco.pytorch.Tensor, NativeTensor> another;

  /** Takes the handle over, and joins this thread's innermost scope. */
  protected NativeTensor(
      org.bytedeco.pytorch.Tensor handle,
      Function<org.bytedeco.pytorch.Tensor, NativeTensor> another) {
    this.another = another;
    this.handle = handle;
    TensorArena.assign(this, ThreadContext.current().arena);
  }
}
