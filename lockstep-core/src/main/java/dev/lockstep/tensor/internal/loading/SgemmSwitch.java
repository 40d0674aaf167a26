package dev.lockstep.tensor.internal.loading;

import com.sun.jna.Pointer;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Sends libtorch's float32 matrix products to OpenBLAS while every running replica has one thread,
 * and to MKL otherwise.
 *
 * <p>It is for AMD's Zen 5, where only OpenBLAS uses AVX-512 and is up to twice as fast. But its
 * one pool of threads cannot serve several replicas, and fights libtorch's for the cores. The
 * layout is known only after libtorch is linked, so the order of libraries cannot make this choice.
 */
final class SgemmSwitch {
  static final String SGEMM = "sgemm_";

  private static final Pattern AMD_FAMILY =
      Pattern.compile("AuthenticAMD\\s+cpu family\\s*: (\\d+)");
  private static final int ZEN_5 = 26;

  private final Import sgemm;
  private final Pointer mkl;
  private final Pointer openBlas;
  private int oneThreaded;
  private int manyThreaded;

  SgemmSwitch(Import sgemm, Pointer mkl, Pointer openBlas) {
    this.sgemm = sgemm;
    this.mkl = mkl;
    this.openBlas = openBlas;
    // Left to the first call, the dynamic linker's binding could overwrite ours.
    sgemm.bind(mkl);
  }

  /** Call after libtorch is loaded. Empty where MKL should take all products. */
  static Optional<SgemmSwitch> open(Mkl mkl) {
    if (!suits(firstCpu())) {
      return Optional.empty();
    }
    OpenBlas.function("openblas_set_num_threads").invokeVoid(new Object[] {1});
    return Import.find("libtorch_cpu.so", SGEMM)
        .map(sgemm -> new SgemmSwitch(sgemm, mkl.function(SGEMM), OpenBlas.function(SGEMM)));
  }

  static boolean suits(String cpuInfo) {
    Matcher family = AMD_FAMILY.matcher(cpuInfo);
    return family.find() && Integer.parseInt(family.group(1)) >= ZEN_5;
  }

  /** Runs all the work of a replica with this many threads. */
  void during(int threads, Runnable work) {
    count(threads, 1);
    try {
      work.run();
    } finally {
      count(threads, -1);
    }
  }

  private synchronized void count(int threads, int change) {
    if (threads == 1) {
      oneThreaded += change;
    } else {
      manyThreaded += change;
    }
    sgemm.bind(oneThreaded > 0 && manyThreaded == 0 ? openBlas : mkl);
  }

  private static String firstCpu() {
    try (Stream<String> lines = Files.lines(Path.of("/proc/cpuinfo"))) {
      return lines.takeWhile(line -> !line.isEmpty()).collect(Collectors.joining("\n"));
    } catch (IOException e) {
      return "";
    }
  }
}
