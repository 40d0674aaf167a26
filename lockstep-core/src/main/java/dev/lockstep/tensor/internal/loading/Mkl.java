package dev.lockstep.tensor.internal.loading;

import com.sun.jna.Library;
import com.sun.jna.NativeLibrary;
import java.io.File;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import org.bytedeco.javacpp.Loader;

/**
 * Intel's MKL. On most CPUs its matrix products are faster than OpenBLAS's, and each calling thread
 * has its own thread count.
 */
public final class Mkl {
  private static final String FOLDER = "/org/bytedeco/mkl/linux-x86_64/";
  private static final List<String> PARTS =
      List.of("core", "intel_lp64", "gnu_thread", "def", "mc3", "avx2", "avx512");

  private static final int THREADING_GNU = 3;
  private static final int INTERFACE_LP64 = 0;

  private static final int ROW_MAJOR = 101;

  /** Row-major float32 matrices of one size, end to end in memory. */
  public record Matrices(long address, int rows, int columns, boolean transposed) {
    private int operation() {
      return transposed ? 112 : 111;
    }

    private int size() {
      return Math.multiplyExact(rows, columns);
    }
  }

  private final NativeLibrary library;

  private Mkl(NativeLibrary library) {
    this.library = library;
  }

  static boolean isPresent() {
    return Mkl.class.getResource(resource("rt")) != null;
  }

  /** Globally, so that it serves whatever has no BLAS yet. */
  static Mkl open() throws IOException {
    for (String part : PARTS) {
      Loader.cacheResource(Mkl.class, resource(part));
    }
    File runtime = Loader.cacheResource(Mkl.class, resource("rt"));
    return new Mkl(
        NativeLibrary.getInstance(
            runtime.getPath(), Map.of(Library.OPTION_OPEN_FLAGS, Glibc.RTLD_LAZY_GLOBAL)));
  }

  /** Call after libtorch is loaded, so that both use the OpenMP runtime that came with it. */
  void start() {
    call("MKL_Set_Interface_Layer", INTERFACE_LP64);
    call("MKL_Set_Threading_Layer", THREADING_GNU);
    // A thread count that MKL chose as it went would change the order of additions.
    call("MKL_Set_Dynamic", 0);
  }

  /** For each of {@code count} triples, {@code c = a b}. Nothing is checked. */
  public void multiplyBatch(int count, Matrices a, Matrices b, Matrices c) {
    int inner = a.transposed() ? a.rows() : a.columns();
    Object[] arguments = {
      ROW_MAJOR,
      a.operation(),
      b.operation(),
      c.rows(),
      c.columns(),
      inner,
      1f,
      a.address(),
      a.columns(),
      a.size(),
      b.address(),
      b.columns(),
      b.size(),
      0f,
      c.address(),
      c.columns(),
      c.size(),
      count
    };
    library.getFunction("cblas_sgemm_batch_strided").invokeVoid(arguments);
  }

  void setThreadsOfCaller(int threads) {
    call("MKL_Set_Num_Threads_Local", threads);
  }

  private void call(String name, int argument) {
    library.getFunction(name).invokeVoid(new Object[] {argument});
  }

  private static String resource(String part) {
    return FOLDER + "libmkl_" + part + ".so.2";
  }
}
