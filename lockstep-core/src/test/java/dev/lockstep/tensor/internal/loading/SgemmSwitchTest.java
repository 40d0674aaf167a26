package dev.lockstep.tensor.internal.loading;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.sun.jna.Memory;
import com.sun.jna.Pointer;
import dev.lockstep.tensor.Scope;
import dev.lockstep.tensor.Tensor;
import java.util.List;
import org.junit.jupiter.api.Test;

class SgemmSwitchTest {
  private static final Pointer MKL = new Pointer(1);
  private static final Pointer OPENBLAS = new Pointer(2);

  private final Memory entry = new Memory(Long.BYTES);
  private final SgemmSwitch products = new SgemmSwitch(new Import(entry), MKL, OPENBLAS);

  @Test
  void openBlasServesOnlyWhileEveryReplicaHasOneThread() {
    isBoundTo(MKL);
    products.during(
        1,
        () -> {
          isBoundTo(OPENBLAS);
          products.during(2, () -> isBoundTo(MKL));
          products.during(1, () -> isBoundTo(OPENBLAS));
          isBoundTo(OPENBLAS);
        });
    isBoundTo(MKL);
  }

  @Test
  void aFailedReplicaGivesTheProductsBack() {
    assertThatThrownBy(() -> products.during(1, () -> List.of().get(0)))
        .isInstanceOf(IndexOutOfBoundsException.class);
    isBoundTo(MKL);
  }

  @Test
  void onlyZen5AndLaterSwitch() {
    String cpu = "processor\t: 0\nvendor_id\t: %s\ncpu family\t: %d\nmodel\t\t: 2";
    assertThat(SgemmSwitch.suits(cpu.formatted("AuthenticAMD", 26))).isTrue();
    assertThat(SgemmSwitch.suits(cpu.formatted("AuthenticAMD", 25))).isFalse();
    assertThat(SgemmSwitch.suits(cpu.formatted("GenuineIntel", 26))).isFalse();
    assertThat(SgemmSwitch.suits("")).isFalse();
  }

  @Test
  void theEntryFoundIsTheOneThatLibtorchCalls() {
    assumeTrue(Libtorch.mkl().isPresent());
    try (Scope scope = Scope.open()) {
      Tensor threes = Tensor.zeros(40, 40).fill(3);
      assertThat(threes.matmul(threes).mean().item()).isEqualTo(360);
      Import sgemm = Import.find("libtorch_cpu.so", SgemmSwitch.SGEMM).orElseThrow();
      Pointer before = sgemm.entry().getPointer(0);
      Pointer openBlas = OpenBlas.function(SgemmSwitch.SGEMM);
      assertThat(before).isIn(Libtorch.mkl().orElseThrow().function(SgemmSwitch.SGEMM), openBlas);
      sgemm.bind(openBlas);
      try {
        assertThat(threes.matmul(threes).mean().item()).isEqualTo(360);
      } finally {
        sgemm.bind(before);
      }
    }
    assertThat(Import.find("libtorch_cpu.so", "no_such_function")).isEmpty();
    assertThat(Import.find("libnot_loaded.so", SgemmSwitch.SGEMM)).isEmpty();
  }

  private void isBoundTo(Pointer function) {
    assertThat(entry.getPointer(0)).isEqualTo(function);
  }
}
