package dev.lockstep.nn;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.tensor.Scope;
import dev.lockstep.tensor.Tensor;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;

public class TorchScriptTest {
  /** Written by {@code checks/gpu/script_from_gpu.py}. */
  public static final Path SAVED_ON_GPU = Path.of("src/test/resources/reference/saved-on-gpu.pt");

  @Test
  void aModuleSavedFromAGpuRunsOnTheCpu() {
    try (Scope scope = Scope.open();
        TorchScript module = TorchScript.load(SAVED_ON_GPU, List.of())) {
      assertThat(module.forward(Tensor.ones(1, 4)).toFloatArray()).containsExactly(24, 25);
    }
  }
}
