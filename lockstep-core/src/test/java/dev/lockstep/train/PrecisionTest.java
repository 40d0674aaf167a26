package dev.lockstep.train;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.lockstep.cluster.internal.Cores;
import dev.lockstep.nn.BatchNorm;
import dev.lockstep.nn.Linear;
import dev.lockstep.nn.Loss;
import dev.lockstep.nn.Losses;
import dev.lockstep.nn.Sequential;
import dev.lockstep.nn.Tanh;
import dev.lockstep.tensor.DType;
import dev.lockstep.tensor.Device;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.Tensors;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

class PrecisionTest {
  @Test
  void bf16StaysNearFloat32WithFloat32WeightsAndWarnsWhereItIsSlow() {
    Trainer.Builder trainer =
        Toy.classifier()
            .device(Device.CPU)
            .optimizer(Toy.sgd(0.1))
            .epochs(2)
            .model(
                () ->
                    Sequential.of(
                        new Linear(4, 256), new BatchNorm(256), new Tanh(), new Linear(256, 2)));
    Tensors exact = Toy.weights(trainer, Toy.signs(40));
    List<String> notices = new ArrayList<>();
    Tensors rounded =
        Toy.weights(
            trainer.precision(Precision.BF16).listener(Toy.noticing(notices)), Toy.signs(40));
    Toy.assertClose(rounded, exact, 0.02);
    assertThat(Toy.bits(rounded)).isNotEqualTo(Toy.bits(exact));
    assertThat(rounded.get("0.weight").dtype()).isEqualTo(DType.FLOAT32);
    assertThat(notices.stream().anyMatch(notice -> notice.contains("no bf16 instructions")))
        .isNotEqualTo(Cores.haveBf16());
  }

  @Test
  void labelsAreNotRoundedToTheOutputsType() {
    Loss loss =
        Losses.l1().apply(Tensor.zeros(1).to(DType.BFLOAT16), Tensor.of(new float[] {1001}));
    assertThat(loss.value().item()).isEqualTo(1001);
  }

  @Test
  void theCpuRefusesFp16AndACountOfGpus() {
    assertThatThrownBy(
            () ->
                Toy.weights(
                    Toy.classifier().device(Device.CPU).precision(Precision.FP16), Toy.signs(9)))
        .hasMessageContaining("fp16 needs a GPU");
    assertThatThrownBy(
            () -> Toy.weights(Toy.classifier().device(Device.CPU).gpusPerProcess(2), Toy.signs(9)))
        .hasMessageContaining("the device is cpu");
  }
}
