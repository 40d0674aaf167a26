package dev.lockstep.tensor.internal.loading;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assumptions.assumeThat;

import dev.lockstep.internal.Daemons;
import dev.lockstep.tensor.Tensor;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.bytedeco.openblas.global.openblas_nolapack;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class BlasTest {
  private static final int STATUS = 7;

  /** Exits, if its products are right, while another thread is still multiplying. */
  static final class Multiplier {
    private Multiplier() {}

    public static void main(String[] arguments) throws InterruptedException {
      Libtorch.loadOnce(() -> Blas.valueOf(arguments[0]));
      Tensor batch = Tensor.ones(16, 40, 40);
      Tensor square = Tensor.ones(600, 600);
      CountDownLatch started = new CountDownLatch(1);
      Daemons.start(
          "multiplier",
          () -> {
            while (!Thread.interrupted()) {
              square.matmul(square).close();
              started.countDown();
            }
          });
      started.await();
      double sum = batch.matmul(batch).mean().item() + square.matmul(square).mean().item();
      System.exit(sum == 640 ? STATUS : 1);
    }
  }

  /** Prints the threads of OpenBLAS during a replica's work and after it, and ends at rest. */
  static final class PoolWatcher {
    private PoolWatcher() {}

    public static void main(String[] arguments) {
      Libtorch.loadOnce(() -> Blas.valueOf(arguments[0]));
      openblas_nolapack.blas_set_num_threads(3);
      Libtorch.asReplica(
          1, 2, () -> System.out.println("during " + openblas_nolapack.blas_get_num_threads()));
      System.out.println("after " + openblas_nolapack.blas_get_num_threads());
    }
  }

  @ParameterizedTest
  @CsvSource({
    "AuthenticAMD, 26, 16, 0, , OPENBLAS_WITH_MKL_FOR_BATCHES",
    "AuthenticAMD, 26, 17, 0, , MKL",
    "AuthenticAMD, 26, 64, 1, , OPENBLAS_WITH_MKL_FOR_BATCHES",
    "AuthenticAMD, 26, 8, 2, , MKL",
    "AuthenticAMD, 25, 2, 1, , MKL",
    "GenuineIntel, 26, 2, 1, , MKL",
    "AuthenticAMD, 26, 2, 1, mkl, MKL",
    "AuthenticAMD, 26, 2, 2, openblas, OPENBLAS"
  })
  void onlyZen5AndLaterPreferOpenBlasWhereReplicasHaveOneThread(
      String vendor, int family, int cores, int threads, @Nullable String asked, Blas expected) {
    String cpu = "processor\t: 0\nvendor_id\t: " + vendor + "\ncpu family\t: " + family;
    assertThat(Blas.choose(asked, true, cpu, cores, threads)).isEqualTo(expected);
  }

  @Test
  void withoutMklOnlyOpenBlasCanBeHad() {
    assertThat(Blas.choose(null, false, "", 2, 0)).isEqualTo(Blas.OPENBLAS);
    assertThatThrownBy(() -> Blas.choose("mkl", false, "", 2, 0))
        .hasMessage("LOCKSTEP_BLAS is \"mkl\", but this installation has only openblas");
  }

  @ParameterizedTest
  @CsvSource({"MKL, libmkl", "OPENBLAS_WITH_MKL_FOR_BATCHES, libopenblas"})
  @EnabledOnOs(OS.LINUX)
  void libtorchCallsTheChosenLibraryAndMayDoSoWhileTheProcessExits(
      Blas blas, String library, @TempDir Path folder) throws IOException, InterruptedException {
    assertThat(outputOf(Multiplier.class, blas, STATUS, folder))
        .filteredOn(line -> line.contains("symbol `sgemm_'") && line.contains("libtorch_cpu"))
        .isNotEmpty()
        .allMatch(line -> line.contains("/" + library));
  }

  @Test
  @EnabledOnOs(OS.LINUX)
  void afterItsReplicasAProcessHasItsPoolBackAndRunsItsDestructors(@TempDir Path folder)
      throws IOException, InterruptedException {
    assertThat(outputOf(PoolWatcher.class, Blas.OPENBLAS_WITH_MKL_FOR_BATCHES, 0, folder))
        .contains("during 1", "after 3")
        .anyMatch(line -> line.contains("calling fini") && line.contains("libjava"));
  }

  /** With what the dynamic linker says, less its bindings of other symbols than products'. */
  private static List<String> outputOf(Class<?> main, Blas blas, int status, Path folder)
      throws IOException, InterruptedException {
    assumeThat(Mkl.isPresent()).isTrue();
    Path log = folder.resolve("bindings");
    ProcessBuilder command =
        new ProcessBuilder(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-XX:TieredStopAtLevel=1",
                "-cp",
                System.getProperty("java.class.path"),
                main.getName(),
                blas.name())
            .directory(folder.toFile())
            .redirectErrorStream(true)
            .redirectOutput(log.toFile());
    command.environment().put("LD_DEBUG", "bindings");
    Process process = command.start();
    try {
      assertThat(process.waitFor(2, TimeUnit.MINUTES)).isTrue();
    } finally {
      process.destroyForcibly();
    }
    assertThat(process.exitValue()).isEqualTo(status);
    try (Stream<String> lines = Files.lines(log)) {
      return lines.filter(line -> !line.contains("symbol `") || line.contains("gemm")).toList();
    }
  }
}
