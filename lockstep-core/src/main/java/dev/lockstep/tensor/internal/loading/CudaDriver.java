package dev.lockstep.tensor.internal.loading;

import com.sun.jna.Native;
import com.sun.jna.NativeLibrary;
import com.sun.jna.ptr.IntByReference;
import java.util.HexFormat;
import java.util.List;
import java.util.stream.IntStream;
import org.bytedeco.pytorch.global.torch;
import org.jspecify.annotations.Nullable;

/** Asks NVIDIA's driver which GPUs this process sees. That takes no memory on any of them. */
public final class CudaDriver {
  private static final int NO_DEVICE = 100;
  private static final int CAPABILITY_MAJOR = 75;
  private static final int CAPABILITY_MINOR = 76;

  /** CUDA 13 has no kernels for cards before Turing. */
  private static final int LEAST_CAPABILITY = 75;

  /**
   * One GPU.
   *
   * @param ordinal its number in this process
   * @param uuid the same in every process, and for all MIG slices of one card
   * @param capability its compute capability, times 10
   */
  public record Card(int ordinal, String name, String uuid, int capability) {
    public boolean isSupported() {
      return capability >= LEAST_CAPABILITY;
    }

    @Override
    public String toString() {
      String tooOld =
          ", compute capability " + capability / 10.0 + ", needs " + LEAST_CAPABILITY / 10.0;
      return "cuda:" + ordinal + " (" + name + (isSupported() ? "" : tooOld) + ")";
    }
  }

  /** {@code obstacle} says why none can be used, and is empty if they can. */
  public record Survey(List<Card> cards, String obstacle) {}

  private static @Nullable Survey survey;

  private CudaDriver() {}

  public static synchronized Survey survey() {
    if (survey == null) {
      survey = ask();
    }
    return survey;
  }

  private static Survey ask() {
    NativeLibrary driver;
    try {
      driver = NativeLibrary.getInstance("libcuda.so.1");
    } catch (UnsatisfiedLinkError e) {
      return new Survey(List.of(), "there is no NVIDIA driver");
    }
    IntByReference count = new IntByReference();
    int status = call(driver, "cuInit", 0);
    status = status != 0 ? status : call(driver, "cuDeviceGetCount", count);
    if (status != 0 || count.getValue() == 0) {
      String failure = "the driver fails with the CUDA error " + status;
      boolean none = status == 0 || status == NO_DEVICE;
      return new Survey(List.of(), none ? "the driver shows no GPU" : failure);
    }
    List<Card> cards =
        IntStream.range(0, count.getValue()).mapToObj(ordinal -> card(driver, ordinal)).toList();
    Libtorch.load();
    return new Survey(cards, obstacleInLibtorch(cards.size()));
  }

  private static String obstacleInLibtorch(int cards) {
    if (!isLinked()) {
      return Libtorch.hasGpuNatives()
          ? "CUDA's libraries did not load (" + Libtorch.whyNoCuda() + "); see docs/gpu.md"
          : "this build has no CUDA; see docs/gpu.md";
    }
    return torch.cuda_device_count() == cards
        ? ""
        : "the driver is older than CUDA 13 needs, which is version 580";
  }

  private static boolean isLinked() {
    try (var accelerator = torch.getAccelerator()) {
      return accelerator.has_value();
    }
  }

  private static Card card(NativeLibrary driver, int ordinal) {
    IntByReference device = new IntByReference();
    byte[] name = new byte[256];
    byte[] uuid = new byte[16];
    call(driver, "cuDeviceGet", device, ordinal);
    call(driver, "cuDeviceGetName", name, name.length, device.getValue());
    call(driver, "cuDeviceGetUuid", uuid, device.getValue());
    IntByReference major = new IntByReference();
    IntByReference minor = new IntByReference();
    call(driver, "cuDeviceGetAttribute", major, CAPABILITY_MAJOR, device.getValue());
    call(driver, "cuDeviceGetAttribute", minor, CAPABILITY_MINOR, device.getValue());
    int capability = 10 * major.getValue() + minor.getValue();
    return new Card(ordinal, Native.toString(name), HexFormat.of().formatHex(uuid), capability);
  }

  private static int call(NativeLibrary driver, String function, Object... arguments) {
    return driver.getFunction(function).invokeInt(arguments);
  }
}
