package dev.lockstep.tensor.internal.loading;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;

class OpenBlasTest {
  @Test
  @EnabledOnOs(OS.LINUX)
  void stillComputesAfterItsDestructorHasRun() {
    Libtorch.load();
    OpenBlas.skipCleanUpAtExit();
    OpenBlas.function("gotoblas_quit").invokeVoid(new Object[0]);
    float[] row = {1, 2, 3};
    assertThat(OpenBlas.function("cblas_sdot").invokeFloat(new Object[] {3, row, 1, row, 1}))
        .isEqualTo(14);
  }
}
