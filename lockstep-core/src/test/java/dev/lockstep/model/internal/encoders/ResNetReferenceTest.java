package dev.lockstep.model.internal.encoders;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.withinPercentage;

import dev.lockstep.Reference;
import dev.lockstep.model.internal.columns.ImageColumn;
import dev.lockstep.model.internal.columns.ResNetShape;
import dev.lockstep.nn.Buffer;
import dev.lockstep.nn.Module;
import dev.lockstep.nn.Parameter;
import dev.lockstep.tensor.Autograd;
import dev.lockstep.tensor.DType;
import dev.lockstep.tensor.Scope;
import dev.lockstep.tensor.Tensor;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

class ResNetReferenceTest {
  @ParameterizedTest
  @EnumSource
  void withABatchsStatisticsItIsTheTwinInTraining(TinyResNet network) {
    assertLikeTwin(network, "SYNCHRONISED", "training");
    assertLikeTwin(network, "PER_WORKER", "training");
  }

  @ParameterizedTest
  @EnumSource
  void withFixedStatisticsItIsTheTwinInEvaluation(TinyResNet network) {
    assertLikeTwin(network, "FIXED", "evaluation");
  }

  /** The counts are those of torchvision's networks, less their heads. */
  @ParameterizedTest
  @CsvSource({
    "resnet18, 11176512, 512",
    "resnet34, 21284672, 512",
    "resnet50, 23508032, 2048",
    "resnet101, 42500160, 2048",
    "resnet152, 58143808, 2048"
  })
  void aPresetHasTorchvisionsSize(String name, long weights, int embedding) {
    ResNetShape shape = ResNetShape.named(name, 3);
    try (Module module = TinyResNet.moduleOf(shape, ImageColumn.Statistics.FIXED)) {
      assertThat(
              module.parameters().values().stream()
                  .mapToLong(each -> Arrays.stream(each.shape()).reduce(1, Math::multiplyExact))
                  .sum())
          .isEqualTo(weights);
    }
    assertThat(shape.embedding()).isEqualTo(embedding);
  }

  @Test
  void convolutionsStartFromHesValuesByTheFanOut() {
    Tensor.manualSeed(0);
    List<ResNetShape.Stage> stages = List.of(new ResNetShape.Stage(1, 64, 256));
    ResNetShape shape =
        new ResNetShape(ResNetShape.Block.BOTTLENECK, ResNetShape.Stem.POOLED, 3, 96, 4, stages);
    try (Scope scope = Scope.open();
        Module module = TinyResNet.moduleOf(shape, ImageColumn.Statistics.FIXED)) {
      assertThat(module.state().asMap().values().stream().filter(each -> each.dim() == 4))
          .hasSize(5)
          .allSatisfy(
              weight ->
                  assertThat(weight.square().mean().item())
                      .isCloseTo(
                          2.0 / (weight.size(0) * weight.size(2) * weight.size(3)),
                          withinPercentage(8)));
    }
  }

  private static void assertLikeTwin(TinyResNet network, String statistics, String mode) {
    try (Scope scope = Scope.open();
        Module module = network.module(statistics)) {
      Tensor output = module.forward(network.reference("pictures"));
      List<Tensor> leaves =
          new TreeMap<>(module.parameters()).values().stream().map(Parameter::tensor).toList();
      List<Optional<Tensor>> gradients =
          Autograd.gradients(output, network.reference("weights"), leaves, Autograd.Graph.FREE);

      Reference.assertClose("output", output, network.reference(mode + "/output"));
      Reference.assertClose(
          "gradients",
          joined(gradients.stream().map(Optional::orElseThrow)),
          network.reference(mode + "/gradients"));
      Reference.assertClose(
          "buffers",
          joined(new TreeMap<>(module.buffers()).values().stream().map(Buffer::tensor)),
          network.reference(mode + "/buffers"));
    }
  }

  private static Tensor joined(Stream<Tensor> tensors) {
    return Tensor.cat(tensors.map(each -> each.to(DType.FLOAT32).reshape(-1)).toList(), 0);
  }
}
