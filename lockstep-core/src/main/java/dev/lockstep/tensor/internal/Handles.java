package dev.lockstep.tensor.internal;

import static java.util.Objects.requireNonNull;

import dev.lockstep.tensor.Tensor;
import org.jspecify.annotations.Nullable;

/** Gives the layers that call the binding themselves the native tensor behind ours. */
public final class Handles {
  /** What {@link Tensor} installs when its class is loaded. */
  public interface Access {
    org.bytedeco.pytorch.Tensor handle(Tensor tensor);

    Tensor borrowed(org.bytedeco.pytorch.Tensor handle);

    /** How many native references the Java object itself holds. */
    int references(Tensor tensor);
  }

  private static @Nullable Access access;

  private Handles() {}

  public static void install(Access given) {
    access = given;
  }

  /** Borrowed: it dies when the tensor is closed. */
  public static org.bytedeco.pytorch.Tensor of(Tensor tensor) {
    return requireNonNull(access).handle(tensor);
  }

  /** Where a tensor's elements are. Reading a GPU's from here would crash the JVM. */
  public static org.bytedeco.javacpp.Pointer memoryOf(Tensor tensor) {
    if (Gpus.holds(tensor)) {
      throw new IllegalArgumentException(tensor + " is on a GPU");
    }
    return of(tensor).data_ptr();
  }

  /** False proves that no autograd graph has this leaf, since a graph holds its leaves. */
  public static boolean isHeldElsewhere(Tensor tensor) {
    return of(tensor).use_count() > requireNonNull(access).references(tensor);
  }

  /** A tensor in the current scope, which outlives {@code handle}. */
  static Tensor wrap(org.bytedeco.pytorch.Tensor handle) {
    return requireNonNull(access).borrowed(handle);
  }
}
