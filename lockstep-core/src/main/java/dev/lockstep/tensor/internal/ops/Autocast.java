package dev.lockstep.tensor.internal.ops;

import dev.lockstep.tensor.DType;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.internal.Gpus;
import dev.lockstep.tensor.internal.ThreadContext;
import java.util.function.Supplier;
import org.bytedeco.pytorch.global.torch;

/**
 * Mixed precision: libtorch narrows the operands of products, and gradients come out as float32.
 */
public final class Autocast {

  private Autocast() {}

  /**
   * Runs a forward pass, on this thread's GPU or else on the CPU, with products in a 16-bit type.
   */
  public static <T> T in(DType type, Supplier<T> forward) {
    torch.DeviceType device = device();
    torch.set_autocast_dtype(
        device, type == DType.FLOAT16 ? torch.ScalarType.Half : torch.ScalarType.BFloat16);
    torch.set_autocast_enabled(device, true);
    ThreadContext.current().autocast = true;
    try {
      return forward.get();
    } finally {
      ThreadContext.current().autocast = false;
      torch.set_autocast_enabled(device, false);
      // It holds narrow copies of weights that are about to change.
      torch.clear_cache();
    }
  }

  /** Runs a part of a forward pass in the types of its operands. */
  public static <T> T suspended(Supplier<T> part) {
    if (!ThreadContext.current().autocast) {
      return part.get();
    }
    torch.set_autocast_enabled(device(), false);
    ThreadContext.current().autocast = false;
    try {
      return part.get();
    } finally {
      ThreadContext.current().autocast = true;
      torch.set_autocast_enabled(device(), true);
    }
  }

  private static torch.DeviceType device() {
    return Gpus.ofThread() == Gpus.HOST ? torch.DeviceType.CPU : torch.DeviceType.CUDA;
  }

  /** A 16-bit result as float32, for what must not be rounded so coarsely, such as a loss. */
  public static Tensor widened(Tensor tensor) {
    DType type = tensor.dtype();
    return type == DType.BFLOAT16 || type == DType.FLOAT16 ? tensor.to(DType.FLOAT32) : tensor;
  }
}
