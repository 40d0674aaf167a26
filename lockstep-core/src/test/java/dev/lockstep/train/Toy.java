package dev.lockstep.train;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import dev.lockstep.data.Dataset;
import dev.lockstep.data.Datasets;
import dev.lockstep.nn.Linear;
import dev.lockstep.nn.Losses;
import dev.lockstep.nn.Module;
import dev.lockstep.nn.Sequential;
import dev.lockstep.nn.Tanh;
import dev.lockstep.optim.Optimizer;
import dev.lockstep.optim.Sgd;
import dev.lockstep.tensor.DType;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.Tensors;
import dev.lockstep.tensor.internal.ops.StoredTensors;
import dev.lockstep.train.internal.checkpoint.CheckpointFolder;
import dev.lockstep.train.internal.checkpoint.StoredCheckpoint;
import java.nio.file.Path;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.BiConsumer;

/** Small models and data for the trainer's tests. */
final class Toy {
  private Toy() {}

  static Module network() {
    return Sequential.of(new Linear(4, 9), new Tanh(), new Linear(9, 2));
  }

  /** Two classes that the sign of the first feature tells apart. */
  static Dataset signs(int rows) {
    Tensor.manualSeed(rows);
    Tensor x = Tensor.randn(rows, 4);
    return of(x, x.select(1, 0).gt(0).to(DType.INT64));
  }

  static Dataset of(Tensor x, Tensor y) {
    return Datasets.builder().input("x", x).label("y", y).build();
  }

  static Trainer.Builder classifier() {
    return Trainer.builder()
        .model(Toy::network)
        .loss(Losses.crossEntropy())
        .optimizer(sgd(0.5))
        .batchSize(10)
        .replicas(2);
  }

  static Optimizer sgd(double rate) {
    return Sgd.builder().learningRate(rate).build();
  }

  static Tensors weights(Trainer.Builder trainer, Dataset data) {
    try (Fit fit = trainer.build().fit(data)) {
      return fit.model().module().state();
    }
  }

  /** One file of the newest checkpoint in a folder. */
  static Tensors saved(Path checkpoints, String file) {
    List<Path> all = CheckpointFolder.checkpointsIn(checkpoints);
    try (StoredTensors stored = StoredCheckpoint.verified(all.get(all.size() - 1)).open(file)) {
      Map<String, Tensor> tensors = new TreeMap<>();
      stored.names().forEach(name -> tensors.put(name, stored.read(name)));
      return Tensors.of(tensors);
    }
  }

  static Map<String, String> bits(Tensors tensors) {
    Map<String, String> bits = new TreeMap<>();
    tensors
        .asMap()
        .forEach((name, tensor) -> bits.put(name, HexFormat.of().formatHex(tensor.toBytes())));
    return bits;
  }

  static void assertClose(Tensors actual, Tensors expected, double tolerance) {
    assertThat(actual.asMap().keySet()).isEqualTo(expected.asMap().keySet());
    expected
        .asMap()
        .forEach(
            (name, tensor) ->
                assertThat(actual.get(name).toDoubleArray())
                    .as(name)
                    .containsExactly(tensor.toDoubleArray(), within(tolerance)));
  }

  /** Collects the notices that do not depend on this machine's cores. */
  static Listener noticing(List<String> notices) {
    return new Listener() {
      @Override
      public void onNotice(Training training, String message) {
        if (!message.contains("oversubscribed") && !message.startsWith("the step is ")) {
          notices.add(message);
        }
      }
    };
  }

  static Listener afterStep(BiConsumer<Training, Report> action) {
    return new Listener() {
      @Override
      public void afterStep(Training training, Report step) {
        action.accept(training, step);
      }
    };
  }
}
