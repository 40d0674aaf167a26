package dev.lockstep.tensor.internal.loading;

import dev.lockstep.LockstepException;
import dev.lockstep.internal.Daemons;
import dev.lockstep.internal.FolderLock;
import dev.lockstep.internal.Versions;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashSet;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.function.Supplier;
import org.bytedeco.javacpp.Loader;
import org.bytedeco.openblas.global.openblas_nolapack;
import org.bytedeco.pytorch.Context;
import org.bytedeco.pytorch.global.torch;
import org.bytedeco.pytorch.global.torch_gloo;
import org.bytedeco.pytorch.global.torch_nccl;
import org.jspecify.annotations.Nullable;

/** Loads the native libraries, once, and sets the threads that they compute with. */
public final class Libtorch {
  private static final Duration EXTRACTION_DEADLINE = Duration.ofMinutes(10);

  private static final Duration EXIT_DEADLINE = Duration.ofSeconds(20);
  private static final Set<String> LOADED_PARTS = new HashSet<>();

  private static volatile boolean loaded;
  private static @Nullable RuntimeException preloadFailure;
  private static Blas blas = Blas.OPENBLAS;
  private static @Nullable Mkl mkl;

  private static volatile int expectedThreads;
  private static int runningReplicas;

  /** Those that OpenBLAS had before the first of the running replicas. */
  private static int poolThreads;

  /** Opens a library. */
  public interface Linking {
    void run() throws IOException;
  }

  private Libtorch() {}

  /** Must precede the first use of any class of the binding. Cheap once it has succeeded. */
  public static void load() {
    if (!loaded) {
      loadOnce(() -> Blas.ofThisProcess(expectedThreads));
    }
  }

  /**
   * Starts to {@link #load} on another thread; the next call of that reports any failure. Only for
   * a process that is all Lockstep's.
   *
   * @param then loads more, on that thread
   */
  public static void preload(Runnable then) {
    Future<?> loading =
        CompletableFuture.runAsync(
            () -> {
              loadUnasked();
              then.run();
            },
            work -> Daemons.start("libtorch", work));
    // An exit would run the destructors of a library whose constructors are still running.
    Runtime.getRuntime()
        .addShutdownHook(new Thread(() -> Daemons.endsWithin(loading, EXIT_DEADLINE)));
  }

  /** Whether it is worth putting off the loading until {@link #expectThreads} can be called. */
  public static boolean blasDependsOnThreads() {
    return Blas.dependsOnThreads();
  }

  /** Says how many threads each caller's products will have. It counts only before the loading. */
  public static void expectThreads(int threads) {
    expectedThreads = threads;
  }

  /** As {@link #load}, with the library that connects processes. */
  public static void loadGloo() {
    loadWith("Gloo", () -> Loader.load(torch_gloo.class), "");
  }

  /** As {@link #load}, with the library that connects GPUs. */
  public static void loadNccl() {
    loadWith("NCCL", () -> Loader.load(torch_nccl.class), "; see docs/gpu.md");
  }

  /**
   * JavaCPP falls back on the CPU's build without a word, so this asks the dynamic linker again.
   */
  static String whyNoCuda() {
    try {
      String library = "/org/bytedeco/pytorch/linux-x86_64-gpu/libtorch_cuda.so";
      System.load(Loader.cacheResource(Libtorch.class, library).getPath());
      return "they came too late";
    } catch (IOException | LinkageError e) {
      return String.valueOf(e.getMessage()).replaceFirst("^\\S*libtorch_cuda.so: ", "");
    }
  }

  /** Whether the class path has the build of libtorch for GPUs. */
  public static boolean hasGpuNatives() {
    return hasNatives(Loader.getPlatform() + "-gpu");
  }

  /** The name of the library that multiplies matrices. */
  public static String blas() {
    return threadsBlasPerCaller() ? "MKL" : "OpenBLAS";
  }

  /** Empty where OpenBLAS takes every product. */
  public static Optional<Mkl> mkl() {
    load();
    return Optional.ofNullable(mkl);
  }

  /** False where the process has one BLAS thread pool, which several callers cannot share. */
  public static boolean threadsBlasPerCaller() {
    load();
    return blas == Blas.MKL;
  }

  /** Sets how many threads the caller's operations use, as one of {@code callers} such threads. */
  public static void useThreads(int threads, int callers) {
    load();
    synchronized (Libtorch.class) {
      // The first call on a thread copies the count that any thread set last; get that over with.
      torch.get_num_threads();
      torch.set_num_threads(threads);
      if (mkl != null) {
        mkl.setThreadsOfCaller(threads);
      }
      if (blas != Blas.MKL && callers > 0) {
        openblas_nolapack.blas_set_num_threads(callers == 1 ? threads : 1);
      }
    }
  }

  /** How many threads the caller's operations use. */
  public static int threads() {
    load();
    return torch.get_num_threads();
  }

  /** Runs all the work of one of {@code replicas}. After the last, OpenBLAS has its pool back. */
  public static void asReplica(int threads, int replicas, Runnable work) {
    countReplica(1);
    try {
      useThreads(threads, replicas);
      work.run();
    } finally {
      countReplica(-1);
    }
  }

  /**
   * For between runs. The next has other threads, and would not reuse what this one's have freed.
   */
  public static void releaseFreedMemory() {
    if (com.sun.jna.Platform.isLinux()) {
      Glibc.releaseFreedMemory();
    }
  }

  /**
   * Asks for huge pages under memory that has not been touched yet. With small ones, nearly every
   * look-up in a large table misses the TLB.
   */
  public static void adviseHugePages(long address, long bytes) {
    if (com.sun.jna.Platform.isLinux()) {
      Glibc.adviseHugePages(address, bytes);
    }
  }

  /** For Linux. Unmaps the unwritten pages of a loaded library, until they are next read. */
  public static void releasePagesOf(String library) {
    Glibc.releasePagesOf(library);
  }

  /** Keeps a background thread's operations off the other cores. */
  public static void useOneThread() {
    useThreads(1, 0);
  }

  /**
   * Has this thread read numbers below 1e-38 as zero. The moments of idle weights decay into that
   * range, where x86 arithmetic is many times slower. Java's own arithmetic on this thread is
   * affected too, so keep it short.
   */
  public static void flushDenormals(boolean on) {
    Context.setFlushDenormal(on);
  }

  private static synchronized void countReplica(int change) {
    load();
    if (blas == Blas.OPENBLAS_WITH_MKL_FOR_BATCHES) {
      if (runningReplicas == 0) {
        poolThreads = openblas_nolapack.blas_get_num_threads();
      } else if (runningReplicas + change == 0) {
        openblas_nolapack.blas_set_num_threads(poolThreads);
      }
    }
    runningReplicas += change;
  }

  @SuppressWarnings("StaticAssignmentOfThrowable") // Loading cannot be tried twice.
  private static synchronized void loadUnasked() {
    if (!hasGpuNatives()) {
      // Or JavaCPP searches every jar for each of CUDA's thirty libraries.
      System.getProperties().putIfAbsent("org.bytedeco.javacpp.platform.extension", "");
    }
    try {
      load();
      if (Loader.getPlatform().startsWith("linux")) {
        // Those of libtorch take a tenth of a second to deregister its operators.
        Glibc.skipDestructorsAtExit();
      }
    } catch (RuntimeException e) {
      // A second try would only be told that a class has failed to initialise.
      preloadFailure = e;
    }
  }

  static synchronized void loadOnce(Supplier<Blas> choice) {
    if (loaded) {
      return;
    }
    if (preloadFailure != null) {
      throw preloadFailure;
    }
    // JavaCPP otherwise throws OutOfMemoryError once the process outgrows four times its heap.
    System.getProperties().putIfAbsent("org.bytedeco.javacpp.maxPhysicalBytes", "0");
    System.getProperties().putIfAbsent("org.bytedeco.javacpp.maxBytes", "0");
    String platform = Loader.getPlatform();
    Optional<String> refusal = Platform.refusal(platform, Glibc::version, hasNatives(platform));
    if (refusal.isPresent()) {
      throw new LockstepException(refusal.get());
    }
    boolean linux = platform.startsWith("linux");
    if (linux) {
      Glibc.keepFreedMemory();
    }
    blas = linux ? choice.get() : Blas.OPENBLAS;
    try {
      extractOnce(blas == Blas.OPENBLAS ? "" : "-mkl", () -> mkl = blas.link());
    } catch (IOException | LinkageError e) {
      throw new LockstepException(
          "cannot load libtorch ("
              + e
              + "); it is unpacked into ~/.javacpp, or the folder in "
              + "-Dorg.bytedeco.javacpp.cachedir, which needs 1 GB and must allow execution.",
          e);
    }
    if (linux && blas != Blas.MKL) {
      ExitGuard.install();
    }
    loaded = true;
  }

  /** JVMs that fill JavaCPP's cache together map each other's half-written files, and crash. */
  static void extractOnce(String part, Linking linking) throws IOException {
    Path cache = Loader.getCacheDir().toPath();
    String contents = Versions.all().get("libtorch") + (hasGpuNatives() ? "-gpu" : "") + part;
    Path filled = cache.resolve("lockstep-" + contents + ".filled");
    if (Files.exists(filled)) {
      linking.run();
      return;
    }
    try (FolderLock lock = FolderLock.await(cache, EXTRACTION_DEADLINE)) {
      linking.run();
      Files.write(filled, new byte[0]);
    }
  }

  /** As {@link #load}, with one more library. {@code advice} ends the message of a failure. */
  public static synchronized void loadWith(String part, Linking linking, String advice) {
    load();
    try {
      if (!LOADED_PARTS.contains(part)) {
        extractOnce("-" + part.toLowerCase(Locale.ROOT), linking);
        LOADED_PARTS.add(part);
      }
    } catch (IOException | LinkageError e) {
      throw new LockstepException("cannot load " + part + " (" + e + ")" + advice, e);
    }
  }

  private static boolean hasNatives(String platform) {
    String library = "/org/bytedeco/pytorch/" + platform + "/" + System.mapLibraryName("jnitorch");
    return Libtorch.class.getResource(library) != null;
  }
}
