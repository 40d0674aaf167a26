package dev.lockstep.train;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.lockstep.data.Dataset;
import dev.lockstep.model.internal.encoders.TinyResNet;
import dev.lockstep.nn.Module;
import dev.lockstep.tensor.Scope;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.Tensors;
import dev.lockstep.tensor.internal.onednn.Dnnl;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

class ResNetTrainingTest {
  @ParameterizedTest
  @EnumSource
  void thePlannedStepIsTheEagerOne(TinyResNet network) {
    assumeTrue(Dnnl.isPresent());
    try (Scope scope = Scope.open();
        Module module = network.module("FIXED")) {
      for (String statistics : new String[] {"PER_WORKER", "FIXED"}) {
        EagerOracle.assertSameGradients(
            statistics, () -> trainer(network, statistics), data(network, 10), 1e-3);
      }
      EagerOracle.assertSameGradients(
          "alone", () -> trainer(network, "SYNCHRONISED").replicas(1), data(network, 10), 1e-3);
      EagerOracle.assertSameOutputs("outputs", module, Tensors.of("x", pictures(network, 5)));
    }
  }

  /** The last batch leaves one worker without rows. */
  @ParameterizedTest
  @ValueSource(strings = {"SYNCHRONISED", "FIXED"})
  void oneWorkerAndThreeReachTheSameWeights(String statistics) {
    TinyResNet network = TinyResNet.BASIC;
    try (Scope scope = Scope.open();
        Module start = network.module(statistics)) {
      Dataset data = data(network, 22);
      Tensors alone = Toy.weights(trainer(network, statistics).replicas(1), data);

      Toy.assertClose(Toy.weights(trainer(network, statistics).replicas(3), data), alone, 1e-4);
      assertThat(alone.get("bn1.weight").toFloatArray())
          .isNotEqualTo(start.state().get("bn1.weight").toFloatArray());
      assertThat(alone.get("bn1.num_batches_tracked").item())
          .isEqualTo(statistics.equals("FIXED") ? 0 : 3);
    }
  }

  private static Trainer.Builder trainer(TinyResNet network, String statistics) {
    return Toy.classifier().model(() -> network.module(statistics)).optimizer(Toy.sgd(0.1));
  }

  private static Dataset data(TinyResNet network, int rows) {
    return Toy.of(pictures(network, rows), Tensor.randint(0, 3, rows));
  }

  private static Tensor pictures(TinyResNet network, int rows) {
    Tensor.manualSeed(0);
    return Tensor.randn(rows, network.shape().channels(), 13, 10);
  }
}
