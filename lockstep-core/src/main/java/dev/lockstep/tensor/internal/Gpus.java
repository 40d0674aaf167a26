package dev.lockstep.tensor.internal;

import dev.lockstep.LockstepException;
import dev.lockstep.tensor.DType;
import dev.lockstep.tensor.Scope;
import dev.lockstep.tensor.Tensor;
import java.util.stream.Stream;
import org.bytedeco.pytorch.AutogradState;
import org.bytedeco.pytorch.global.torch;

/**
 * Moves tensors between the host and the GPUs, which go by their ordinals. A tensor that is where
 * it should be is returned as it is, and any other result is in the current scope.
 */
public final class Gpus {
  /** In the place of an ordinal. */
  public static final int HOST = -1;

  private static final ThreadLocal<Integer> OF_THREAD = ThreadLocal.withInitial(() -> HOST);

  /** Until it is set, nothing asks libtorch where a tensor is. */
  private static volatile boolean inUse;

  private Gpus() {}

  public static boolean inUse() {
    return inUse;
  }

  /** Makes a GPU this thread's. Backward then runs on this thread too, in its scope. */
  public static void enter(int gpu) {
    if (gpu != HOST && OF_THREAD.get() != gpu) {
      start();
      torch.setDeviceIndex((byte) gpu);
      AutogradState.get_tls_state().set_multithreading_enabled(false);
    }
    OF_THREAD.set(gpu);
  }

  public static int ofThread() {
    return inUse ? OF_THREAD.get() : HOST;
  }

  public static int of(Tensor tensor) {
    if (!inUse || Handles.of(tensor).is_cpu()) {
      return HOST;
    }
    try (var device = Handles.of(tensor).device()) {
      return device.index();
    }
  }

  public static boolean holds(Tensor tensor) {
    return of(tensor) != HOST;
  }

  /** Waits for the copy, and pins no memory: for weights, and for reading. */
  public static Tensor move(Tensor tensor, int place) {
    return of(tensor) == place ? tensor : copy(tensor, place, false);
  }

  public static Tensor toHost(Tensor tensor) {
    return move(tensor, HOST);
  }

  /** From the host it goes through pinned memory, so that the caller does not wait for the GPU. */
  public static Tensor send(Tensor tensor, int place) {
    int from = of(tensor);
    if (from == place || from != HOST || tensor.requiresGrad() || tensor.isSparse()) {
      return move(tensor, place);
    }
    start();
    try (Scope scope = Scope.open()) {
      return scope.escape(copy(Tensor.call("pin_memory", tensor.contiguous()).get(0), place, true));
    }
  }

  public static Tensor beside(Tensor tensor, Tensor other) {
    return inUse ? send(tensor, of(other)) : tensor;
  }

  /** float32 elements of one value. */
  public static Tensor full(int place, double value, long... shape) {
    return place == HOST
        ? Tensor.full(value, DType.FLOAT32, shape)
        : Tensor.call("full", shape, value, DType.FLOAT32, null, name(place)).get(0);
  }

  public static boolean isOutOfMemory(RuntimeException e) {
    return e instanceof LockstepException
        && Stream.of("CUDA out of memory", "CUDA error: out of memory", "_STATUS_ALLOC_FAILED")
            .anyMatch(String.valueOf(e.getMessage())::contains);
  }

  public static String name(int place) {
    return place == HOST ? "cpu" : "cuda:" + place;
  }

  private static Tensor copy(Tensor tensor, int place, boolean nonBlocking) {
    start();
    return Tensor.call("_to_copy", tensor, null, null, name(place), null, nonBlocking).get(0);
  }

  private static void start() {
    if (!inUse) {
      // libtorch would round a convolution's float32 operands to 10 bits.
      torch.globalContext().setAllowTF32CuDNN(false);
      inUse = true;
    }
  }
}
