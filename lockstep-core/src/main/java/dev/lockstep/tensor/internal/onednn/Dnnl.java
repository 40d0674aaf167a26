package dev.lockstep.tensor.internal.onednn;

import com.sun.jna.FunctionMapper;
import com.sun.jna.Library;
import com.sun.jna.Native;
import com.sun.jna.NativeLibrary;
import dev.lockstep.LockstepException;
import dev.lockstep.tensor.internal.loading.Libtorch;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.ToIntFunction;
import org.bytedeco.javacpp.Loader;

/**
 * The part of oneDNN's C API that we call: {@code engineCreate} is {@code dnnl_engine_create}.
 * Handles are addresses, and 0 is null. An {@code int} result is a status.
 */
public final class Dnnl {
  private static final String LIBRARY = "/org/bytedeco/dnnl/linux-x86_64/libdnnl.so.3";
  private static final int CPU = 1;
  private static final int OUT_OF_MEMORY = 1;
  private static final int UNIMPLEMENTED = 3;

  /** libtorch holds another version of oneDNN, and exports some symbols of the same names. */
  private static final int RTLD_LAZY_DEEPBIND = 0x9;

  /** Workers share these latest kernels. A product's takes 300 kB, also once no plan uses it. */
  private static final int CACHED_PRIMITIVES = 64;

  /** A process that goes on planning needs those pages again and again. */
  private static final AtomicInteger RELEASES_LEFT = new AtomicInteger(16);

  private static volatile long engine;

  private Dnnl() {}

  /** Whether the class path has it for this platform. */
  public static boolean isPresent() {
    return com.sun.jna.Platform.RESOURCE_PREFIX.equals("linux-x86-64")
        && Dnnl.class.getResource(LIBRARY) != null;
  }

  /** Spares the first plan the wait for the library. */
  public static void preload() {
    if (isPresent()) {
      engine();
      releaseCompiler();
    }
  }

  /**
   * Gives back what loading the library and compiling kernels took: some 30 MB of symbols and of
   * code that a step does not run. The system maps a page again if it is needed.
   */
  public static void releaseCompiler() {
    if (engine != 0 && RELEASES_LEFT.getAndUpdate(left -> Math.max(0, left - 1)) > 0) {
      Libtorch.releasePagesOf(Path.of(LIBRARY).getFileName().toString());
    }
  }

  /** Loads the library on the first call, after libtorch, so that both use one OpenMP runtime. */
  static long engine() {
    if (engine == 0) {
      Libtorch.loadWith("oneDNN", Dnnl::link, "");
    }
    return engine;
  }

  /** The handle that a function writes to its first argument. */
  static long create(ToIntFunction<long[]> function) {
    long[] handle = new long[1];
    check(function.applyAsInt(handle));
    return handle[0];
  }

  /** Throws {@link UnsupportedOperationException} if it has no such kernel for this CPU. */
  static void check(int status) {
    if (status == UNIMPLEMENTED) {
      throw new UnsupportedOperationException("oneDNN has no kernel for a layer on this CPU");
    } else if (status != 0) {
      throw new LockstepException(
          status == OUT_OF_MEMORY
              ? "oneDNN is out of memory"
              : "oneDNN has failed with status "
                  + status
                  + "; docs/planned-step.md says how to do without it");
    }
  }

  private static void link() throws IOException {
    FunctionMapper names =
        (library, method) ->
            "dnnl_" + method.getName().replaceAll("[A-Z]", "_$0").toLowerCase(Locale.ROOT);
    Native.register(
        Dnnl.class,
        NativeLibrary.getInstance(
            Loader.cacheResource(Dnnl.class, LIBRARY).getPath(),
            Map.of(
                Library.OPTION_FUNCTION_MAPPER,
                names,
                Library.OPTION_OPEN_FLAGS,
                RTLD_LAZY_DEEPBIND)));
    check(setPrimitiveCacheCapacity(CACHED_PRIMITIVES));
    engine = create(made -> engineCreate(made, CPU, 0));
  }

  static native int setPrimitiveCacheCapacity(int capacity);

  static native int engineCreate(long[] made, int kind, long index);

  static native int streamCreate(long[] made, long engine, int flags);

  static native int streamDestroy(long stream);

  static native int memoryDescCreateWithStrides(
      long[] made, int dims, long[] shape, int type, long[] strides);

  static native int memoryDescCreateWithTag(long[] made, int dims, long[] shape, int type, int tag);

  static native long memoryDescGetSize(long description);

  static native int memoryDescDestroy(long description);

  static native int memoryCreate(long[] made, long description, long engine, long address);

  static native int memoryDestroy(long memory);

  static native int postOpsCreate(long[] made);

  static native int postOpsAppendEltwise(long postOps, int algorithm, float alpha, float beta);

  static native int postOpsAppendBinary(long postOps, int algorithm, long operand);

  static native int postOpsAppendSum(long postOps, float scale, int zeroPoint, int type);

  static native int postOpsDestroy(long postOps);

  static native int primitiveAttrCreate(long[] made);

  static native int primitiveAttrSetScratchpadMode(long attributes, int mode);

  static native int primitiveAttrSetDeterministic(long attributes, int value);

  static native int primitiveAttrSetScalesMask(long attributes, int argument, int mask);

  static native int primitiveAttrSetPostOps(long attributes, long postOps);

  static native int primitiveAttrDestroy(long attributes);

  static native int reorderPrimitiveDescCreate(
      long[] made, long from, long fromEngine, long to, long toEngine, long attributes);

  static native int matmulPrimitiveDescCreate(
      long[] made, long engine, long left, long right, long bias, long result, long attributes);

  static native int layerNormalizationForwardPrimitiveDescCreate(
      long[] made,
      long engine,
      int kind,
      long input,
      long output,
      long statistics,
      float eps,
      int flags,
      long attributes);

  static native int layerNormalizationBackwardPrimitiveDescCreate(
      long[] made,
      long engine,
      int kind,
      long inputGradient,
      long outputGradient,
      long input,
      long statistics,
      float eps,
      int flags,
      long forward,
      long attributes);

  static native int convolutionForwardPrimitiveDescCreate(
      long[] made,
      long engine,
      int kind,
      int algorithm,
      long input,
      long weight,
      long bias,
      long output,
      long[] stride,
      long[] gaps,
      long[] before,
      long[] after,
      long attributes);

  static native int convolutionBackwardDataPrimitiveDescCreate(
      long[] made,
      long engine,
      int algorithm,
      long inputGradient,
      long weight,
      long outputGradient,
      long[] stride,
      long[] gaps,
      long[] before,
      long[] after,
      long forward,
      long attributes);

  static native int convolutionBackwardWeightsPrimitiveDescCreate(
      long[] made,
      long engine,
      int algorithm,
      long input,
      long weightGradient,
      long biasGradient,
      long outputGradient,
      long[] stride,
      long[] gaps,
      long[] before,
      long[] after,
      long forward,
      long attributes);

  static native long primitiveDescQueryMd(long description, int what, int index);

  static native int primitiveDescDestroy(long description);

  static native int primitiveCreate(long[] made, long description);

  static native int primitiveExecute(long primitive, long stream, int count, long arguments);

  static native int primitiveDestroy(long primitive);
}
