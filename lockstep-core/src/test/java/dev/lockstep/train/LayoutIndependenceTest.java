package dev.lockstep.train;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import dev.lockstep.Reference;
import dev.lockstep.data.Batch;
import dev.lockstep.data.Dataset;
import dev.lockstep.data.Datasets;
import dev.lockstep.metrics.Metrics;
import dev.lockstep.model.Model;
import dev.lockstep.nn.BatchNorm;
import dev.lockstep.nn.Dropout;
import dev.lockstep.nn.Embedding;
import dev.lockstep.nn.Flatten;
import dev.lockstep.nn.Linear;
import dev.lockstep.nn.Loss;
import dev.lockstep.nn.LossFunction;
import dev.lockstep.nn.Losses;
import dev.lockstep.nn.Module;
import dev.lockstep.nn.Parameter;
import dev.lockstep.nn.Sequential;
import dev.lockstep.optim.Adam;
import dev.lockstep.tensor.Autograd;
import dev.lockstep.tensor.DType;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.Tensors;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Faults that other trainers have had when rows are spread over workers. */
class LayoutIndependenceTest {
  @TempDir Path folder;

  @ParameterizedTest
  @ValueSource(ints = {1, 2, 3, 4})
  void evaluationCountsSevenRowsOnce(int workers) {
    Dataset data = Toy.of(Tensor.of(new float[] {1, 1, 1, 1, -1, -1, -1}, 7, 1), Tensor.ones(7));
    Trainer trainer =
        Trainer.builder()
            .model(Flatten::new)
            .metrics(Metrics.accuracy())
            .batchSize(5)
            .replicas(workers)
            .build();
    Report report = trainer.evaluate(Model.of(new Flatten(), Map.of()), data);
    assertThat(report.rows()).isEqualTo(7);
    assertThat(report.metric("accuracy")).isEqualTo(4.0 / 7);
  }

  @ParameterizedTest
  @CsvSource({"2, 1, 1", "2, 3, 1", "2, 1, 4", "3, 2, 4"})
  void fiveValidLabelsAndOneGiveTheStepOfAllSix(int workers, int accumulation, double classWeight) {
    Tensor x = Toy.signs(10).read(LongStream.range(0, 10).toArray()).inputs().only();
    Tensor y = Tensor.of(new long[] {0, 1, 0, 0, 1, -100, -100, 1, -100, -100});
    LossFunction loss = Losses.crossEntropy().classWeights(1, classWeight);
    Module expected = Toy.network();
    Model start = Model.of(expected, Map.of());
    Tensors trained =
        Toy.weights(
            Toy.classifier()
                .loss(loss)
                .initialWeights(start)
                .shuffle(false)
                .replicas(workers)
                .accumulation(accumulation),
            Toy.of(x, y));

    descend(expected, loss.apply(expected.forward(x), y), 0.5);
    Reference.assertClose(trained, expected.state());
  }

  private static List<String> dropoutMasks() {
    String[] masks = new String[4];
    String[] weights = new String[2];
    try (Replicas replicas = Replicas.builder().model(Toy::network).replicas(2).seed(5).build()) {
      replicas.run(
          replica -> {
            weights[replica.worker()] = Toy.bits(replica.model().state()).toString();
            for (int step = 0; step < 2; step++) {
              masks[2 * step + replica.worker()] =
                  Arrays.toString(new Dropout(0.5).forward(Tensor.ones(64)).toFloatArray());
              replica.step(Loss.none());
            }
          });
    }
    assertThat(weights[0]).isEqualTo(weights[1]);
    return List.of(masks);
  }

  @Test
  void workersStartEqualDrawDifferentMasksAndRepeatThem() {
    assertThat(dropoutMasks()).doesNotHaveDuplicates().isEqualTo(dropoutMasks());
  }

  @Test
  void oneSeedGivesTheSameBitsDropoutIncluded() {
    Trainer.Builder trainer =
        Toy.classifier()
            .model(() -> Sequential.of(Toy.network(), new Dropout(0.3)))
            .replicas(3)
            .epochs(3);
    Map<String, String> first = Toy.bits(Toy.weights(trainer, Toy.signs(41)));
    assertThat(Toy.bits(Toy.weights(trainer.prefetch(2), Toy.signs(41)))).isEqualTo(first);
    assertThat(Toy.bits(Toy.weights(trainer.seed(1), Toy.signs(41)))).isNotEqualTo(first);
  }

  @Test
  void everyEpochHasANewOrderOfAllIds() {
    List<Long> seen = new ArrayList<>();
    Dataset ids =
        Datasets.ofRows(
            100,
            row -> {
              seen.add(row);
              return Batch.of(Tensor.zeros(4), Tensor.full(0, DType.INT64));
            });
    Trainer.builder()
        .model(Toy::network)
        .loss(Losses.crossEntropy())
        .replicas(1)
        .epochs(3)
        .build()
        .fit(ids)
        .close();
    assertThat(seen).hasSize(300);
    assertThat(List.of(seen.subList(0, 100), seen.subList(100, 200), seen.subList(200, 300)))
        .doesNotHaveDuplicates()
        .allSatisfy(order -> assertThat(Set.copyOf(order)).hasSize(100));
  }

  @Test
  void aSavedModelWithBatchNormGivesTheReportedMetric() {
    Tensor.manualSeed(0);
    Dataset data =
        Toy.of(
            Tensor.cat(List.of(Tensor.randn(8, 4), Tensor.randn(8, 4).add(10)), 0),
            Tensor.randint(0, 2, 16));
    Supplier<Module> model = () -> Sequential.of(new BatchNorm(4), new Linear(4, 2));
    Trainer.Builder trainer = Toy.classifier().model(model).batchSize(16).shuffle(false).epochs(20);
    try (Fit fit = trainer.build().fit(data, data)) {
      fit.model().save(folder);
      Model saved = Model.load(folder, model);
      assertThat(trainer.build().evaluate(saved, data).metric("loss"))
          .isCloseTo(fit.history().last().metric("val_loss"), within(1e-6));
    }
  }

  /** A wide layer's gradient travels as two factors, except with accumulation. */
  @ParameterizedTest
  @ValueSource(
      strings = {
        "plain",
        "twice",
        "penalised",
        "changed in place",
        "gradient penalty",
        "own gradient"
      })
  void aWideLayerGetsTheSameUpdateHoweverItIsUsed(String use) {
    TrainingStep step =
        (model, batch) -> {
          Linear layer = (Linear) model;
          Tensor x = batch.inputs().only().requireGrad();
          Tensor y = layer.forward(x);
          Tensor weight = layer.weight().tensor();
          Tensor values =
              switch (use) {
                case "twice" -> y.mul(layer.forward(x.neg()));
                case "penalised" -> y.add(weight.square().mean());
                case "changed in place" -> y.mulInPlace(3);
                case "gradient penalty" ->
                    Autograd.gradients(y.tanh().sum(), List.of(x), Autograd.Graph.EXTEND)
                        .get(0)
                        .orElseThrow();
                case "own gradient" ->
                    y.mul(
                        Autograd.gradients(y.sum(), List.of(weight), Autograd.Graph.RETAIN)
                            .get(0)
                            .orElseThrow()
                            .size(1));
                default -> y;
              };
          return Loss.mean(values.square());
        };
    Supplier<Module> wide = () -> new Linear(4, 257);
    Trainer.Builder trainer =
        Trainer.builder().model(wide).step(step).optimizer(Toy.sgd(0.05)).batchSize(7);
    Dataset data = Toy.signs(7);
    // Outside a trainer, libtorch alone differentiates.
    Module expected = wide.get();
    Model start = Model.of(expected, Map.of());
    Tensors factored = Toy.weights(trainer.initialWeights(start).replicas(3), data);
    Tensors accumulated = Toy.weights(trainer.accumulation(2), data);
    descend(expected, step.loss(expected, data.read(LongStream.range(0, 7).toArray())), 0.05);
    Reference.assertClose(factored, expected.state());
    Reference.assertClose(accumulated, expected.state());
  }

  private static void descend(Module model, Loss loss, double rate) {
    List<Tensor> leaves = model.parameters().values().stream().map(Parameter::tensor).toList();
    List<Optional<Tensor>> gradients = Autograd.gradients(loss.value(), leaves);
    for (int i = 0; i < leaves.size(); i++) {
      leaves.get(i).detach().addInPlace(gradients.get(i).orElseThrow(), -rate);
    }
  }

  @Test
  void aOneRowSliceGivesNoBatchStatistics() {
    Dataset data = Toy.of(Tensor.of(new float[] {1, 3, 100}, 3, 1), Tensor.zeros(3));
    Tensors state =
        Toy.weights(
            Toy.classifier()
                .model(() -> new BatchNorm(1, 1e-5, 1))
                .loss(Losses.mse())
                .shuffle(false),
            data);
    assertThat(state.get("running_mean").item()).isEqualTo(2);
  }

  @Test
  void aSparseTableTiedToAnOutputLayerGetsTheDenseUpdate() {
    Function<Boolean, Module> tied =
        sparse -> {
          Embedding table = sparse ? Embedding.sparse(9, 8) : new Embedding(9, 8);
          return Sequential.of(table, new Linear(table.weight(), null));
        };
    Dataset data = Toy.of(Tensor.arange(9), Tensor.arange(9).flip(0));
    Trainer.Builder trainer =
        Toy.classifier()
            .optimizer(Adam.builder().learningRate(0.1).build())
            .batchSize(4)
            .clipNorm(0.5);
    Reference.assertClose(
        Toy.weights(trainer.model(() -> tied.apply(true)), data),
        Toy.weights(trainer.model(() -> tied.apply(false)).replicas(1), data));
  }
}
