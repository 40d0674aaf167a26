package dev.lockstep.tensor.internal;

import dev.lockstep.LockstepException;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Spelling;
import dev.lockstep.tensor.internal.loading.CudaDriver;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.bytedeco.pytorch.AutogradState;
import org.bytedeco.pytorch.global.torch;

/** Says which GPU a thread computes on, and which holds a tensor. They go by their ordinals. */
public final class Gpus {
  /** In the place of an ordinal. */
  public static final int HOST = -1;

  private static final Pattern NAME = Pattern.compile("cuda:\\d{1,2}");

  /** Until it is set, nothing asks libtorch where a tensor is. */
  private static volatile boolean inUse;

  private Gpus() {}

  public static boolean inUse() {
    return inUse;
  }

  /** Makes a GPU this thread's. Backward then runs on this thread too, in its scope. */
  public static void enter(int gpu) {
    if (gpu != HOST && ThreadContext.current().gpu != gpu) {
      start();
      torch.setDeviceIndex((byte) gpu);
      AutogradState.get_tls_state().set_multithreading_enabled(false);
    }
    ThreadContext.current().gpu = gpu;
  }

  public static int ofThread() {
    return inUse ? ThreadContext.current().gpu : HOST;
  }

  public static int of(NativeTensor tensor) {
    if (!inUse || Handles.of(tensor).is_cpu()) {
      return HOST;
    }
    try (var device = Handles.of(tensor).device()) {
      return device.index();
    }
  }

  public static boolean holds(NativeTensor tensor) {
    return of(tensor) != HOST;
  }

  public static boolean isOutOfMemory(RuntimeException e) {
    return e instanceof LockstepException
        && Stream.of("CUDA out of memory", "CUDA error: out of memory", "_STATUS_ALLOC_FAILED")
            .anyMatch(String.valueOf(e.getMessage())::contains);
  }

  public static String name(int place) {
    return place == HOST ? "cpu" : "cuda:" + place;
  }

  /** The reverse of {@link #name}. */
  public static int named(String device) {
    if (device.equals("cpu")) {
      return HOST;
    }
    Require.that(
        NAME.matcher(device).matches(),
        "a device is cpu, or cuda:0 and so on, not " + Spelling.quote(device));
    return Integer.parseInt(device.substring("cuda:".length()));
  }

  /** Must precede the first tensor on a GPU. */
  public static void start() {
    if (!inUse) {
      String obstacle = CudaDriver.survey().obstacle();
      Require.that(obstacle.isEmpty(), "no GPU can be used: " + obstacle);
      // libtorch would round a convolution's float32 operands to 10 bits.
      torch.globalContext().setAllowTF32CuDNN(false);
      inUse = true;
    }
  }
}
