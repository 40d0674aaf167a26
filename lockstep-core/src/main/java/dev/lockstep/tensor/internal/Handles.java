package dev.lockstep.tensor.internal;

import dev.lockstep.internal.Hidden;
import dev.lockstep.tensor.Scope;
import dev.lockstep.tensor.Tensor;
import java.nio.file.Path;

/** Gives the layers that call the binding themselves the native tensor behind ours. */
public final class Handles {
  /** What {@link Tensor} installs when its class is loaded. */
  public interface Access {
    org.bytedeco.pytorch.Tensor handle(Tensor tensor);

    Tensor borrowed(org.bytedeco.pytorch.Tensor handle);

    /** How many native references the Java object itself holds. */
    int references(Tensor tensor);

    boolean isIn(Tensor tensor, Scope scope);

    /** Closes a scope but frees nothing, as if each of its tensors had been kept. */
    void abandon(Scope scope);

    Script script(Path file);
  }

  public static final Hidden<Access> ACCESS = new Hidden<>(Tensor.class);

  private Handles() {}

  /** Borrowed: it dies when the tensor is closed. */
  public static org.bytedeco.pytorch.Tensor of(Tensor tensor) {
    return ACCESS.get().handle(tensor);
  }

  /** Where a tensor's elements are. Reading a GPU's from here would crash the JVM. */
  public static org.bytedeco.javacpp.Pointer memoryOf(Tensor tensor) {
    if (Gpus.holds(tensor)) {
      throw new IllegalArgumentException(tensor + " is on a GPU");
    }
    return of(tensor).data_ptr();
  }

  /** Counts the writes to a tensor and its views, on the host. */
  public static long versionOf(Tensor tensor) {
    return of(tensor)._version();
  }

  /** False proves that no autograd graph has this leaf, since a graph holds its leaves. */
  public static boolean isHeldElsewhere(Tensor tensor) {
    return of(tensor).use_count() > ACCESS.get().references(tensor);
  }

  /** A tensor in the current scope, which outlives {@code handle}. */
  static Tensor wrap(org.bytedeco.pytorch.Tensor handle) {
    return ACCESS.get().borrowed(handle);
  }
}
