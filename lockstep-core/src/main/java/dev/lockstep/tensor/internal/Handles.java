package dev.lockstep.tensor.internal;

import java.nio.ByteBuffer;
import org.bytedeco.javacpp.BytePointer;
import org.bytedeco.javacpp.Pointer;
import org.bytedeco.pytorch.IValue;

/** Gives the code that calls the binding the native objects behind a tensor, and frees them. */
public final class Handles {

  private Handles() {}

  /** Borrowed: it dies when the tensor is closed. */
  public static org.bytedeco.pytorch.Tensor of(NativeTensor tensor) {
    if (isFreed(tensor)) {
      throw new IllegalStateException(
          "this tensor was freed, by close() or at the end of its step or scope; call keep() on a tensor that must live longer");
    }
    return tensor.handle;
  }

  /** As {@link #of}, for the dispatcher and the interpreter. */
  public static IValue boxed(NativeTensor tensor) {
    var alive = of(tensor);
    IValue value = tensor.boxed;
    if (value != null) {
      return value;
    }
    synchronized (tensor) {
      value = tensor.boxed;
      if (value == null) {
        value = NativeCalls.kept(new IValue(alive));
        tensor.boxed = value;
      }
      return value;
    }
  }

  /** Where a tensor's elements are. Reading a GPU's from here would crash the JVM. */
  public static Pointer memoryOf(NativeTensor tensor) {
    if (Gpus.holds(tensor)) {
      throw new IllegalArgumentException(tensor + " is on a GPU");
    }
    return of(tensor).data_ptr();
  }

  /** The bytes of some memory from {@code start} up to {@code end}, fewer than 2 GiB. */
  public static ByteBuffer bytes(Pointer memory, long start, long end) {
    return new BytePointer(memory).capacity(end).position(start).asByteBuffer().slice();
  }

  /** How many elements of its storage lie before a tensor's first. */
  public static long offsetOf(NativeTensor tensor) {
    return of(tensor).storage_offset();
  }

  /** Counts the writes to a tensor and its views, on the host. */
  public static long versionOf(NativeTensor tensor) {
    return of(tensor)._version();
  }

  /** False proves that no autograd graph has this leaf, since a graph holds its leaves. */
  public static boolean isHeldElsewhere(NativeTensor tensor) {
    return of(tensor).use_count() > (tensor.boxed == null ? 1 : 2);
  }

  public static boolean isFreed(NativeTensor tensor) {
    return tensor.handle.isNull();
  }

  /** Freeing twice is harmless. */
  public static void free(NativeTensor tensor) {
    tensor.owner = null;
    if (tensor.unscoped != null) {
      UnscopedMemory.remove(tensor.unscoped);
    }
    tensor.handle.deallocate();
    IValue value = tensor.boxed;
    if (value != null) {
      tensor.boxed = null;
      value.deallocate();
    }
  }
}
