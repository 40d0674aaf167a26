package dev.lockstep.tensor.internal.loading;

import dev.lockstep.internal.Require;
import dev.lockstep.internal.Spelling;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.bytedeco.javacpp.Loader;
import org.bytedeco.pytorch.global.torch;
import org.jspecify.annotations.Nullable;

/** Which library multiplies libtorch's matrices. It is chosen once, before libtorch is loaded. */
enum Blas {
  MKL,
  /** The one that libtorch was linked with. */
  OPENBLAS,
  /** OpenBLAS, but for batches of small matrices, on which it crashes. */
  OPENBLAS_WITH_MKL_FOR_BATCHES;

  private static final Pattern AMD_FAMILY =
      Pattern.compile("AuthenticAMD\\s+cpu family\\s*: (\\d+)");
  private static final int ZEN_5 = 26;

  /** On more, the default batch gives each replica several threads. */
  private static final int MOST_CORES_FOR_OPENBLAS = 16;

  /** For Linux. {@code threads} are those of each replica, or 0 if they are not known. */
  static Blas ofThisProcess(int threads) {
    int cores = Runtime.getRuntime().availableProcessors();
    return choose(System.getenv("LOCKSTEP_BLAS"), Mkl.isPresent(), firstCpu(), cores, threads);
  }

  static boolean dependsOnThreads() {
    return isZen5(firstCpu());
  }

  /**
   * On AMD's Zen 5 only OpenBLAS uses AVX-512, and is up to twice as fast. But its one pool of
   * threads cannot serve several replicas, and fights libtorch's for the cores.
   */
  static Blas choose(
      @Nullable String asked, boolean hasMkl, String cpuInfo, int cores, int threads) {
    if (asked != null && !asked.isEmpty()) {
      Require.that(
          asked.equals("openblas") || (asked.equals("mkl") && hasMkl),
          "LOCKSTEP_BLAS is "
              + Spelling.quote(asked)
              + ", but this installation has "
              + (hasMkl ? "mkl and openblas" : "only openblas"));
      return asked.equals("mkl") ? MKL : OPENBLAS;
    } else if (!hasMkl) {
      return OPENBLAS;
    }
    boolean oneThread = threads > 0 ? threads == 1 : cores <= MOST_CORES_FOR_OPENBLAS;
    return oneThread && isZen5(cpuInfo) ? OPENBLAS_WITH_MKL_FOR_BATCHES : MKL;
  }

  /**
   * Loads libtorch, and returns MKL if it is in use. The dynamic linker looks a symbol up in the
   * globally opened libraries, in their order, before a library's own dependencies. So the order of
   * opening is all that it takes.
   */
  @Nullable Mkl link() throws IOException {
    Mkl mkl = this == MKL ? Mkl.open() : null;
    Loader.load(torch.class);
    if (this == OPENBLAS_WITH_MKL_FOR_BATCHES) {
      Glibc.makeGlobal("libopenblas.so.0");

      mkl = Mkl.open();
    }
    if (mkl != null) {
      mkl.start();
    }
    return mkl;
  }

  private static boolean isZen5(String cpuInfo) {
    Matcher family = AMD_FAMILY.matcher(cpuInfo);
    return family.find() && Integer.parseInt(family.group(1)) >= ZEN_5;
  }

  private static String firstCpu() {
    try (Stream<String> lines = Files.lines(Path.of("/proc/cpuinfo"))) {
      return lines.takeWhile(line -> !line.isEmpty()).collect(Collectors.joining("\n"));
    } catch (IOException e) {
      return "";
    }
  }
}
