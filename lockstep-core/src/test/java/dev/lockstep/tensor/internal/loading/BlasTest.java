package dev.lockstep.tensor.internal.loading;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assumptions.assumeThat;

import dev.lockstep.internal.Daemons;
import dev.lockstep.tensor.Tensor;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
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

  @ParameterizedTest
  @CsvSource({
    "AuthenticAMD, 26, 16, , OPENBLAS_WITH_MKL_FOR_BATCHES",
    "AuthenticAMD, 26, 17, , MKL",
    "AuthenticAMD, 25, 2, , MKL",
    "GenuineIntel, 26, 2, , MKL",
    "AuthenticAMD, 26, 2, mkl, MKL",
    "AuthenticAMD, 26, 2, openblas, OPENBLAS"
  })
  void onlyZen5AndLaterPreferOpenBlasWhereReplicasHaveOneThread(
      String vendor, int family, int cores, @Nullable String asked, Blas expected) {
    String cpu = "processor\t: 0\nvendor_id\t: " + vendor + "\ncpu family\t: " + family;
    assertThat(Blas.choose(asked, true, cpu, cores)).isEqualTo(expected);
  }

  @Test
  void withoutMklOnlyOpenBlasCanBeHad() {
    assertThat(Blas.choose(null, false, "", 2)).isEqualTo(Blas.OPENBLAS);
    assertThatThrownBy(() -> Blas.choose("mkl", false, "", 2))
        .hasMessage("LOCKSTEP_BLAS is \"mkl\", but this installation has only openblas");
  }

  @ParameterizedTest
  @CsvSource({"MKL, libmkl", "OPENBLAS_WITH_MKL_FOR_BATCHES, libopenblas"})
  @EnabledOnOs(OS.LINUX)
  void libtorchCallsTheChosenLibraryAndMayDoSoWhileTheProcessExits(
      Blas blas, String library, @TempDir Path folder) throws IOException, InterruptedException {
    assumeThat(Mkl.isPresent()).isTrue();
    Path log = folder.resolve("bindings");
    ProcessBuilder command =
        new ProcessBuilder(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-XX:TieredStopAtLevel=1",
                "-cp",
                System.getProperty("java.class.path"),
                Multiplier.class.getName(),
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
    assertThat(process.exitValue()).isEqualTo(STATUS);
    try (Stream<String> lines = Files.lines(log)) {
      assertThat(
              lines.filter(
                  line -> line.contains("symbol `sgemm_'") && line.contains("libtorch_cpu")))
          .isNotEmpty()
          .allMatch(line -> line.contains("/" + library));
    }
  }
}
