package dev.lockstep.tensor;

import static java.util.Objects.requireNonNull;

import dev.lockstep.tensor.internal.Gpus;
import dev.lockstep.tensor.internal.Handles;
import dev.lockstep.tensor.internal.NativeCalls;
import dev.lockstep.tensor.internal.loading.Libtorch;
import java.util.Arrays;
import java.util.EnumMap;
import java.util.Map;
import java.util.function.Consumer;
import org.bytedeco.javacpp.BytePointer;
import org.bytedeco.javacpp.DoublePointer;
import org.bytedeco.javacpp.FloatPointer;
import org.bytedeco.javacpp.LongPointer;
import org.bytedeco.javacpp.Pointer;
import org.bytedeco.pytorch.MemoryFormatOptional;
import org.bytedeco.pytorch.TensorOptions;
import org.bytedeco.pytorch.global.torch;

/** Allocates tensors, and copies elements between them and Java arrays. */
final class Elements {
  /** Wherever it starts, this much has a whole page of 2 MiB in it. */
  private static final long LEAST_FOR_HUGE_PAGES = 4 << 20;

  /** Loaded only once libtorch is. Its objects are never freed. */
  private static final class Native {
    static final MemoryFormatOptional ANY_FORMAT = NativeCalls.kept(new MemoryFormatOptional());
    static final Map<DType, torch.ScalarType> TYPES = new EnumMap<>(DType.class);
    static final Map<DType, TensorOptions> OPTIONS = new EnumMap<>(DType.class);

    static {
      for (DType type : DType.values()) {
        for (torch.ScalarType same : torch.ScalarType.values()) {
          if (same.value == type.code) {
            TYPES.put(type, same);
            OPTIONS.put(type, NativeCalls.kept(new TensorOptions(same)));
          }
        }
      }
    }
  }

  private Elements() {}

  static torch.ScalarType scalarType(DType type) {
    return requireNonNull(Native.TYPES.get(type));
  }

  static Tensor allocate(DType type, long[] shape) {
    Libtorch.load();
    Tensor tensor =
        Tensor.result(() -> torch.torch_empty(shape, Native.OPTIONS.get(type), Native.ANY_FORMAT));
    long bytes = count(shape) * type.bytes();
    if (bytes >= LEAST_FOR_HUGE_PAGES) {
      Libtorch.adviseHugePages(tensor.handle().data_ptr().address(), bytes);
    }
    return tensor;
  }

  static Tensor of(float[] values, long[] shape) {
    return filled(
        DType.FLOAT32, values.length, shape, memory -> new FloatPointer(memory).put(values));
  }

  static Tensor of(double[] values, long[] shape) {
    return filled(
        DType.FLOAT64, values.length, shape, memory -> new DoublePointer(memory).put(values));
  }

  static Tensor of(long[] values, long[] shape) {
    return filled(DType.INT64, values.length, shape, memory -> new LongPointer(memory).put(values));
  }

  static Tensor of(byte[] bytes, DType type, long[] shape) {
    if (bytes.length != count(shape) * type.bytes()) {
      throw new IllegalArgumentException(
          bytes.length + " bytes are not a " + type + " tensor of shape " + Arrays.toString(shape));
    }
    return filled(type, count(shape), shape, memory -> new BytePointer(memory).put(bytes));
  }

  static float[] floats(Tensor tensor) {
    float[] values = new float[length(tensor.numel())];
    read(tensor, DType.FLOAT32, memory -> new FloatPointer(memory).get(values));
    return values;
  }

  static double[] doubles(Tensor tensor) {
    double[] values = new double[length(tensor.numel())];
    read(tensor, DType.FLOAT64, memory -> new DoublePointer(memory).get(values));
    return values;
  }

  static long[] longs(Tensor tensor) {
    long[] values = new long[length(tensor.numel())];
    read(tensor, DType.INT64, memory -> new LongPointer(memory).get(values));
    return values;
  }

  static byte[] bytes(Tensor tensor) {
    byte[] values = new byte[length(tensor.numel() * tensor.dtype().bytes())];
    read(tensor, tensor.dtype(), memory -> new BytePointer(memory).get(values));
    return values;
  }

  private static Tensor filled(DType type, long length, long[] shape, Consumer<Pointer> fill) {
    if (count(shape) != length) {
      throw new IllegalArgumentException(
          length + " values do not fill the shape " + Arrays.toString(shape));
    }
    Tensor tensor = Tensor.empty(type, shape);
    if (length > 0) {
      fill.accept(tensor.handle().data_ptr());
    }
    return tensor;
  }

  private static void read(Tensor tensor, DType type, Consumer<Pointer> copy) {
    if (tensor.numel() == 0) {
      return;
    }
    try (Scope scope = Scope.open()) {
      Tensor dense = Operands.moved(tensor.toDense(), Gpus.HOST, false);
      copy.accept(Handles.memoryOf(dense.to(type).contiguous()));
    } finally {
      java.lang.ref.Reference.reachabilityFence(tensor);
    }
  }

  private static long count(long[] shape) {
    long count = 1;
    for (long size : shape) {
      count = Math.multiplyExact(count, size);
    }
    return count;
  }

  private static int length(long count) {
    if (count > Integer.MAX_VALUE - 8) {
      throw new IllegalArgumentException(
          count + " elements do not fit a Java array; narrow the tensor first");
    }
    return (int) count;
  }
}
