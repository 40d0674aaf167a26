package dev.lockstep.train;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.sun.jna.NativeLibrary;
import dev.lockstep.Ranks;
import dev.lockstep.data.Batch;
import dev.lockstep.data.Dataset;
import dev.lockstep.data.Datasets;
import dev.lockstep.metrics.Metrics;
import dev.lockstep.nn.BatchNorm;
import dev.lockstep.nn.Buffer;
import dev.lockstep.nn.Conv1d;
import dev.lockstep.nn.Dropout;
import dev.lockstep.nn.Embedding;
import dev.lockstep.nn.Linear;
import dev.lockstep.nn.Loss;
import dev.lockstep.nn.Losses;
import dev.lockstep.nn.Module;
import dev.lockstep.nn.Sequential;
import dev.lockstep.nn.TorchScript;
import dev.lockstep.nn.TorchScriptTest;
import dev.lockstep.optim.Adagrad;
import dev.lockstep.optim.Adam;
import dev.lockstep.optim.Optimizer;
import dev.lockstep.optim.RmsProp;
import dev.lockstep.optim.Sgd;
import dev.lockstep.strategy.Compression;
import dev.lockstep.strategy.internal.weights.LossScale;
import dev.lockstep.tensor.DType;
import dev.lockstep.tensor.Device;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.Tensors;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What GPUs must do beyond the {@link ReducerContract}. The oracle is the CPU. */
class GpuTest extends OnGpus {
  private static final double TOLERANCE = 2e-5;

  /**
   * A sparse table whose ids repeat, a constant made on the host, a convolution and a batch norm.
   */
  private static final class Mixed extends Module {
    private final Embedding table = child("table", Embedding.sparse(7, 4));
    private final Conv1d convolution = child("convolution", new Conv1d(1, 2, 2));
    private final BatchNorm norm;
    private final Linear out = child("out", new Linear(6, 2));

    Mixed(BatchNorm norm) {
      this.norm = child("norm", norm);
    }

    @Override
    public Tensors forward(Tensors inputs) {
      Tensor x =
          inputs
              .get("x")
              .add(table.forward(inputs.get("id")))
              .mul(Tensor.of(new float[] {1, 2, 3, 4}));
      return Tensors.of(
          OUTPUT, out.forward(norm.forward(convolution.forward(x.unsqueeze(1)).tanh().flatten(1))));
    }
  }

  private static Dataset rows(int count) {
    Tensor.manualSeed(count);
    Tensor x = Tensor.randn(count, 4);
    return Datasets.builder()
        .input("x", x)
        .input("id", Tensor.randint(0, 7, count))
        .label("y", x.select(1, 0).gt(0).to(DType.INT64))
        .build();
  }

  @Test
  void whatIsForCpusIsRefusedByName() {
    assertThatThrownBy(
            () -> Toy.weights(mixed(Device.CUDA, 1).compression(Compression.POWERSGD), rows(10)))
        .hasMessageContaining("powersgd is for CPUs");
    assertThatThrownBy(() -> Toy.weights(mixed(Device.CUDA, 2).shardOptimizer(true), rows(10)))
        .hasMessageContaining("shard_optimizer is for CPUs");
  }

  private static Trainer.Builder mixed(Device device, int replicas) {
    return Toy.classifier()
        .model(() -> new Mixed(new BatchNorm(6)))
        .optimizer(Toy.sgd(0.1))
        .device(device)
        .replicas(replicas)
        .clipNorm(0.5)
        .epochs(2);
  }

  /** Free and total, on the calling replica's GPU. */
  private static long[] memory() {
    long[] free = new long[1];
    long[] total = new long[1];
    assertThat(
            NativeLibrary.getInstance("libcuda.so.1")
                .getFunction("cuMemGetInfo_v2")
                .invokeInt(new Object[] {free, total}))
        .isZero();
    return new long[] {free[0], total[0]};
  }

  @Test
  void aBatchNormInEvaluationModeStaysThere() {
    Supplier<Module> fixed =
        () -> {
          BatchNorm norm = new BatchNorm(6);
          norm.setTraining(false);
          return new Mixed(norm);
        };
    try (Fit fit =
        mixed(Device.CUDA, 1).model(fixed).validateEvery(1).build().fit(rows(30), rows(8))) {
      Tensors state = fit.model().module().state();
      assertThat(state.get("norm.num_batches_tracked").item()).isZero();
      Toy.assertClose(state, Toy.weights(mixed(Device.CPU, 2).model(fixed), rows(30)), TOLERANCE);
    }
  }

  static Stream<Optimizer> optimizers() {
    return Stream.of(
        Sgd.builder().learningRate(0.1).momentum(0.9).build(),
        Adam.builder().eps(1e-4).build(),
        Adagrad.builder().eps(1e-4).build(),
        RmsProp.builder().learningRate(1e-3).eps(1e-4).build());
  }

  @Test
  void predictionsAreThoseOfTheCpu() {
    Trainer cpu = mixed(Device.CPU, 1).build();
    try (Fit fit = cpu.fit(rows(48))) {
      Toy.assertClose(
          mixed(Device.CUDA, 1).build().predict(fit.model(), rows(9)),
          cpu.predict(fit.model(), rows(9)),
          TOLERANCE);
    }
  }

  /** The last batch has one row, so all but one worker have none. */
  @ParameterizedTest
  @ValueSource(ints = {1, 2})
  void twoRanksSynchroniseABatchNormWhetherOrNotTheyShareACard(int replicas) {
    Supplier<Module> model = () -> new Mixed(BatchNorm.synchronised(6));
    Tensors expected = Toy.weights(mixed(Device.CPU, 1).model(model), rows(41));
    List<Tensors> ranks =
        Ranks.run(
            2,
            world ->
                Toy.weights(
                    mixed(Device.CUDA, replicas).model(model).communicator(world), rows(41)));
    Toy.assertClose(ranks.get(0), expected, TOLERANCE);
    assertThat(Toy.bits(ranks.get(1))).isEqualTo(Toy.bits(ranks.get(0)));
  }

  @Test
  void replicasFollowWhatAListenerWritesAndAWorkerWithNoRowsGetsTheBuffers() {
    Listener writer =
        Toy.afterStep(
            (training, step) -> {
              if (step.step() == 2) {
                training.model().parameters().get("out.bias").set(Tensor.ones(2));
              }
            });
    Toy.assertClose(
        Toy.weights(mixed(Device.CUDA, 3).listener(writer).epochs(3), rows(42)),
        Toy.weights(mixed(Device.CPU, 3).listener(writer).epochs(3), rows(42)),
        1e-3);
  }

  @ParameterizedTest
  @MethodSource("optimizers")
  void aStepThatIsNotFiniteIsSkippedAndNamedLater(Optimizer optimizer) {
    try (Replicas replicas =
        Replicas.builder().model(Toy::network).optimizer(optimizer).device(Device.CUDA).build()) {
      List<Map<String, String>> before = new ArrayList<>();
      assertThatThrownBy(
              () ->
                  replicas.run(
                      replica -> {
                        for (double factor : new double[] {1, 1, Double.NaN, 1}) {
                          before.add(Toy.bits(replica.model().state()));
                          replica.step(
                              Loss.mean(replica.model().forward(Tensor.ones(3, 4)).mul(factor)));
                        }
                      }))
          .hasMessageContaining("the report after step 4: in step 3 the loss is NaN");
      assertThat(Toy.bits(replicas.model().module().state()))
          .isEqualTo(before.get(2))
          .isNotEqualTo(before.get(1));
    }
  }

  /** A buffer that a change on the host writes, and a layer that not every step uses. */
  private static final class Stateful extends Module {
    final Mixed mixed = child("mixed", new Mixed(new BatchNorm(6)));
    final Linear extra = child("extra", new Linear(2, 2));
    final Buffer seen = buffer("seen", Tensor.zeros(1));
    int changes;

    Loss loss(Batch batch, boolean usesExtra, double factor) {
      seen.update(
          new double[] {1},
          sums -> {
            changes++;
            seen.tensor().addInPlace(Tensor.of(sums), 1);
          });
      Tensor output = mixed.forward(batch.inputs()).only();
      return Loss.mean((usesExtra ? extra.forward(output) : output).to(DType.FLOAT32).mul(factor));
    }
  }

  /**
   * Takes a step for each factor of the loss, all on the same rows. Negative ones leave a layer
   * out.
   */
  private static void take(Replicas replicas, double... factors) {
    Dataset data = rows(8);
    replicas.run(
        replica -> {
          for (double factor : factors) {
            for (Batch batch : replica.batches(data, 0)) {
              replica.step(
                  batch, rows -> ((Stateful) replica.model()).loss(rows, !(factor < 0), factor));
            }
          }
        });
  }

  private static Replicas stateful(
      Device device, int replicas, Precision precision, Optimizer optimizer) {
    return Replicas.builder()
        .model(Stateful::new)
        .optimizer(optimizer)
        .batchSize(8)
        .device(device)
        .replicas(replicas)
        .precision(precision)
        .build();
  }

  @ParameterizedTest
  @CsvSource({"CPU, 2, FP32", "CUDA, 1, FP32", "CUDA, 2, FP32", "CUDA, 1, FP16"})
  void aRunGoesOnAfterAStepThatIsNotFiniteAsIfThatHadNotBeenTried(
      Device device, int count, Precision precision) {
    Optimizer adam = Adam.builder().eps(1e-4).build();
    try (Replicas broken = stateful(device, count, precision, adam);
        Replicas unbroken = stateful(device, count, precision, adam)) {
      Supplier<List<Object>> state =
          () ->
              List.of(
                  Toy.bits(broken.model().module().state()),
                  Toy.bits(broken.weights.shared().optimizerState()),
                  broken.weights.shared().updateCounts(),
                  ((Stateful) broken.model().module()).changes,
                  broken.weights.lossScale().map(LossScale::toJson));
      take(broken, 0.01, 0.01);
      List<Object> before = state.get();
      assertThatThrownBy(() -> take(broken, Double.NaN, 0.01)).hasMessageContaining("not finite");
      assertThat(state.get()).isEqualTo(before);
      broken.run(replica -> assertThat(replica.steps()).isEqualTo(2));
      take(broken, 0.01);
      take(unbroken, 0.01, 0.01, 0.01);
      Toy.assertClose(
          broken.model().module().state(), unbroken.model().module().state(), TOLERANCE);
    }
  }

  static Stream<Optimizer> countingOptimizers() {
    Optimizer own =
        new Optimizer() {
          @Override
          public double learningRate() {
            return 1;
          }

          @Override
          public Map<String, Double> initialState() {
            return Map.of();
          }

          @Override
          public void update(
              Tensor weights, Tensor gradient, Tensors state, long step, double rate) {
            weights.addInPlace(gradient, -rate / step);
          }
        };
    return Stream.of(
        Adam.builder().eps(1e-4).build(),
        Sgd.builder().learningRate(1).momentum(0.9).dampening(0.9).build(),
        own);
  }

  /** The second step that overflows leaves one layer out, whose count must not suffer from it. */
  @ParameterizedTest
  @MethodSource("countingOptimizers")
  void aStepThatOverflowsChangesNothingButTheScale(Optimizer optimizer) {
    try (Replicas overflowing = stateful(Device.CUDA, 1, Precision.FP16, optimizer);
        Replicas plain = stateful(Device.CUDA, 1, Precision.FP16, optimizer)) {
      Map<String, String> first = Toy.bits(plain.model().module().state());
      take(overflowing, 1e4);
      assertThat(Toy.bits(overflowing.model().module().state())).isEqualTo(first);
      take(overflowing, 0.01, -0.01, -1e4, 0.01, 0.01);
      take(plain, 0.01, -0.01, 0.01, 0.01);
      Toy.assertClose(overflowing.model().module().state(), plain.model().module().state(), 5e-5);
    }
  }

  @Test
  void aScriptTrainsOnAnyGpuWithItsConstantsAndIsSavedForTheCpu(@TempDir Path folder) {
    Trainer.Builder trainer =
        Toy.classifier()
            .model(() -> TorchScript.load(TorchScriptTest.SAVED_ON_GPU, List.of()))
            .optimizer(Toy.sgd(0.001));
    Tensors expected = Toy.weights(trainer.device(Device.CPU), Toy.signs(40));
    try (Fit fit = trainer.device(Device.CUDA).build().fit(Toy.signs(40))) {
      Toy.assertClose(fit.model().module().state(), expected, TOLERANCE);
      ((TorchScript) fit.model().module()).save(folder.resolve("model.pt"));
      try (TorchScript saved = TorchScript.load(folder.resolve("model.pt"), List.of())) {
        assertThat(saved.forward(Tensor.ones(1, 4)).toFloatArray())
            .isEqualTo(fit.model().module().forward(Tensor.ones(1, 4)).toFloatArray());
      }
    }
  }

  @ParameterizedTest
  @EnumSource(names = {"BF16", "FP16"})
  void mixedPrecisionComputesIn16BitsAndLearns(Precision precision) {
    Set<DType> types = ConcurrentHashMap.newKeySet();
    TrainingStep step =
        (model, batch) -> {
          Tensor logits = model.forward(batch.inputs()).only();
          if (model.isTraining()) {
            types.add(logits.dtype());
          }
          return Losses.crossEntropy().apply(logits, batch.labels().only());
        };
    try (Fit fit =
        Trainer.builder()
            .model(() -> Sequential.of(new Linear(4, 32), new Dropout(0.1), new Linear(32, 2)))
            .step(step)
            .metrics(Metrics.accuracy())
            .optimizer(Toy.sgd(0.3))
            .batchSize(20)
            .epochs(4)
            .device(Device.CUDA)
            .precision(precision)
            .build()
            .fit(Toy.signs(400), Toy.signs(200))) {
      assertThat(types)
          .containsExactly(precision == Precision.BF16 ? DType.BFLOAT16 : DType.FLOAT16);
      assertThat(fit.history().last().metric("val_accuracy")).isGreaterThan(0.95);
    }
  }

  @Test
  void anOverflowOnOneRankIsSkippedByAllAndTheScaleIsInTheCheckpoint(@TempDir Path folder) {
    List<Map<String, String>> ranks =
        Ranks.run(
            2,
            world -> {
              List<Double> norms = new ArrayList<>();
              Trainer.Builder trainer =
                  Toy.classifier()
                      .replicas(1)
                      .communicator(world)
                      .optimizer(Adam.builder().build())
                      .device(Device.CUDA)
                      .precision(Precision.FP16)
                      .loss(
                          (logits, labels) ->
                              Losses.crossEntropy()
                                  .apply(logits, labels)
                                  .times(world.rank() == 1 ? 100 : 1))
                      .checkpoints(Checkpoints.in(folder).resume(true))
                      .listener(
                          Toy.afterStep(
                              (training, step) -> norms.add(step.metric("gradient_norm"))));
              Toy.weights(trainer.epochs(2), Toy.signs(80));
              assertThat(norms.get(0)).isNotFinite();
              assertThat(norms.get(15)).isFinite();
              Map<String, String> bits = Toy.bits(Toy.weights(trainer.epochs(3), Toy.signs(80)));
              assertThat(norms.get(16)).isFinite();
              return bits;
            });
    assertThat(ranks.get(0)).isEqualTo(ranks.get(1));
  }

  @ParameterizedTest
  @EnumSource
  void aStepDoesNotWaitForTheGpu(Precision precision) {
    assumeTrue(isSimulated(), "only the simulated GPU counts waits");
    List<Long> waits = new ArrayList<>();
    Listener counter = Toy.afterStep((training, step) -> waits.add(simulated("simulatedWaits")));
    Toy.weights(
        mixed(Device.CUDA, 1)
            .optimizer(Adam.builder().build())
            .precision(precision)
            .epochs(1)
            .logEvery(10)
            .listener(counter),
        rows(250));
    assertThat(
            IntStream.range(1, waits.size())
                .filter(index -> waits.get(index) > waits.get(index - 1))
                .map(index -> index + 1))
        .containsExactly(10, 20, 25);
  }

  @Test
  void memoryIsFlatOverTenThousandSteps() {
    List<Long> free = new ArrayList<>();
    Listener watcher =
        new Listener() {
          @Override
          public void onLog(Training training, Report period) {
            free.add(memory()[0]);
          }
        };
    Toy.weights(mixed(Device.CUDA, 1).epochs(10).logEvery(1000).listener(watcher), rows(10_000));
    assertThat(free).hasSize(10);
    assertThat(free.get(1) - free.get(9)).isLessThan(4096);
  }

  @Test
  void runningOutOfMemoryNamesAnAccumulationThatFits() {
    Trainer.Builder trainer =
        Trainer.builder()
            .model(Toy::network)
            .device(Device.CUDA)
            .batchSize(40)
            .step(
                (model, batch) -> {
                  Tensor logits = model.forward(batch.inputs()).only();
                  Tensor.call(
                      "new_empty",
                      logits,
                      new long[] {batch.rows(), memory()[1] / 16},
                      DType.UINT8);
                  return Losses.crossEntropy().apply(logits, batch.labels().only());
                });
    assertThat(catchThrowable(() -> trainer.build().fit(Toy.signs(80))))
        .hasMessageContainingAll("step 1", "batch_size 40", "train.accumulation: 4,");
    try (Fit fit = trainer.accumulation(4).build().fit(Toy.signs(80))) {
      assertThat(fit.history().last().rows()).isEqualTo(80);
    }
  }
}
