package dev.lockstep.cluster.internal;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.lockstep.tensor.Device;
import dev.lockstep.tensor.internal.loading.CudaDriver;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class GpuChoiceTest {
  private static Variables variables(String text) {
    return new Variables(
        Stream.of(text.split(" "))
            .filter(each -> each.contains("="))
            .collect(
                Collectors.toMap(each -> each.split("=", -1)[0], each -> each.split("=", -1)[1])));
  }

  private static GpuChoice.Chosen choose(
      Device device, int count, int localRank, int visible, String variables) {
    List<CudaDriver.Card> cards =
        IntStream.range(0, visible)
            .mapToObj(ordinal -> new CudaDriver.Card(ordinal, "card", "" + ordinal, 75))
            .toList();
    return new GpuChoice(device, count, false, localRank, variables(variables))
        .among(() -> new CudaDriver.Survey(cards, visible == 0 ? "the driver shows no GPU" : ""));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
      1 | 0 | 4 | -                                             | [0]
      1 | 5 | 4 | -                                             | [1]
      2 | 1 | 4 | -                                             | [2, 3]
      2 | 1 | 3 | -                                             | [2, 0]
      1 | 1 | 2 | CUDA_VISIBLE_DEVICES=6,3                      | [1]
      1 | 3 | 1 | SLURM_JOB_ID=1 CUDA_VISIBLE_DEVICES=0 SLURM_STEP_GPUS=3 | [0]
      1 | 1 | 4 | SLURM_JOB_ID=1 SLURM_STEP_GPUS=2,3 SLURM_JOB_GPUS=0,2,3 | [3]
      1 | 1 | 2 | SLURM_JOB_ID=1 SLURM_JOB_GPUS=2,3             | [1]
      1 | 0 | 4 | SLURM_JOB_ID=1                                | []
      1 | 3 | 4 | LOCKSTEP_GPUS=2                               | [2]
      2 | 1 | 3 | LOCKSTEP_GPUS=7,5 CUDA_VISIBLE_DEVICES=4,5,7  | [2, 1]
      1 | 1 | 1 | LOCKSTEP_GPUS=2                               | [0]
      1 | 0 | 4 | LOCKSTEP_GPUS=2,3                             | [2]
      1 | 1 | 4 | LOCKSTEP_GPUS=2,3                             | [3]
      2 | 1 | 8 | LOCKSTEP_GPUS=1,2,5,6                         | [5, 6]
      1 | 0 | 2 | LOCKSTEP_GPUS=1,1                             | [1]
      1 | 0 | 0 | -                                             | []
      0 | 1 | 4 | -                                             | [1]
      0 | 0 | 3 | PET_NPROC_PER_NODE=auto                       | [0, 1, 2]
      0 | 0 | 4 | PET_NPROC_PER_NODE=2                          | [0, 1]
      0 | 0 | 2 | PET_NPROC_PER_NODE=8                          | [0, 1]
      0 | 0 | 0 | PET_NPROC_PER_NODE=8                          | []
      1 | 0 | 4 | PET_NPROC_PER_NODE=gpu                        | [0]
      0 | 1 | 4 | PET_NPROC_PER_NODE=4 RANK=5                   | [1]
      0 | 1 | 4 | PET_NPROC_PER_NODE=4 LOCKSTEP_RANK=1          | [1]
      """)
  void autoTakesTheGpusOfItsLocalRankAmongThoseThatItMayUse(
      int count, int localRank, int visible, String variables, String ordinals) {
    assertThat(
            choose(Device.AUTO, count, localRank, visible, variables).cards().stream()
                .map(CudaDriver.Card::ordinal)
                .toList()
                .toString())
        .isEqualTo(ordinals);
  }

  @Test
  void whatCannotBeHadIsAnErrorWithItsCause() {
    assertThatThrownBy(() -> choose(Device.CUDA, 1, 0, 0, "CUDA_VISIBLE_DEVICES="))
        .hasMessage(
            "the device is cuda, but the driver shows no GPU, and CUDA_VISIBLE_DEVICES is \"\"");
    assertThatThrownBy(() -> choose(Device.CUDA, 4, 0, 2, ""))
        .hasMessageContaining("may use 2 GPUs");
    assertThatThrownBy(() -> choose(Device.AUTO, 1, 0, 2, "LOCKSTEP_GPUS=5"))
        .hasMessageContaining("names the GPU \"5\"");
  }

  @Test
  void aCardThatCudaHasNoKernelsForIsPassedOver() {
    CudaDriver.Card old = new CudaDriver.Card(0, "V100", "a", 70);
    CudaDriver.Card recent = new CudaDriver.Card(1, "T4", "b", 75);
    assertThat(among(Device.AUTO, old, recent).cards()).containsExactly(recent);
    assertThat(among(Device.AUTO, old).cards()).isEmpty();
    assertThatThrownBy(() -> among(Device.CUDA, old))
        .hasMessageEndingWith("cuda:0 (V100, compute capability 7.0, needs 7.5)");
  }

  private static GpuChoice.Chosen among(Device device, CudaDriver.Card... cards) {
    return new GpuChoice(device, 1, false, 0, variables(""))
        .among(() -> new CudaDriver.Survey(List.of(cards), ""));
  }

  @Test
  void anExplicitDeviceOverridesWhatAutoWouldDo() {
    assertThat(choose(Device.CPU, 1, 0, 4, "").cards()).isEmpty();
    assertThat(choose(Device.CUDA, 1, 0, 4, "SLURM_JOB_ID=1").cards()).hasSize(1);
  }

  @Test
  void bf16InstructionsAreReadFromTheFlags() {
    assertThat(Cores.haveBf16("flags : avx2 f16c avx512f")).isFalse();
    assertThat(Stream.of("flags : avx512_bf16 f16c", "flags : amx_bf16", "Features : bf16"))
        .allMatch(Cores::haveBf16);
  }
}
