package dev.lockstep.train;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.BadInputException;
import dev.lockstep.Ranks;
import dev.lockstep.comm.Communicator;
import dev.lockstep.comm.internal.Group;
import dev.lockstep.data.Dataset;
import dev.lockstep.data.Datasets;
import dev.lockstep.internal.Daemons;
import dev.lockstep.metrics.Metrics;
import dev.lockstep.nn.BatchNorm;
import dev.lockstep.nn.Embedding;
import dev.lockstep.nn.Linear;
import dev.lockstep.nn.Losses;
import dev.lockstep.nn.Module;
import dev.lockstep.nn.Parameter;
import dev.lockstep.nn.Sequential;
import dev.lockstep.nn.Tanh;
import dev.lockstep.optim.Interval;
import dev.lockstep.optim.Schedule;
import dev.lockstep.optim.Schedules;
import dev.lockstep.optim.Sgd;
import dev.lockstep.strategy.Compression;
import dev.lockstep.strategy.Strategy;
import dev.lockstep.tensor.DType;
import dev.lockstep.tensor.Safetensors;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.Tensors;
import dev.lockstep.tensor.internal.GradientHook;
import dev.lockstep.train.internal.checkpoint.CheckpointFolder;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

/** What ranks must do beyond the {@link ReducerContract}, and the ways in which they fall out. */
class RanksTest {
  private static Tensors fit(
      int ranks,
      Function<Communicator, Trainer.Builder> trainer,
      Function<Communicator, Dataset> data) {
    List<Tensors> all =
        Ranks.run(
            ranks,
            rank -> Map.of("LOCKSTEP_HOST", "host" + rank / 2),
            world -> Toy.weights(trainer.apply(world).communicator(world), data.apply(world)));
    assertThat(all.stream().map(Toy::bits).distinct()).as("the ranks' weights").hasSize(1);
    return all.get(0);
  }

  private static void assertSameTraining(
      int ranks, Supplier<Trainer.Builder> trainer, Dataset data, double tolerance) {
    Toy.assertClose(
        fit(ranks, world -> trainer.get().replicas(1 + world.rank() % 2), world -> data),
        Toy.weights(trainer.get().replicas(1).accumulation(1), data),
        tolerance);
  }

  @ParameterizedTest
  @CsvSource({"2, COLLECTIVE, 4000000", "4, HIERARCHICAL, 64"})
  void oneBucketAndAHierarchyReachTheWeightsOfOneWorker(int ranks, Strategy strategy, long bucket) {
    assertSameTraining(
        ranks,
        () ->
            Toy.classifier()
                .model(AwkwardNetwork::new)
                .optimizer(Sgd.builder().learningRate(0.1).momentum(0.9).weightDecay(0.01).build())
                .clipNorm(1)
                .epochs(2)
                .strategy(strategy)
                .bucketBytes(bucket),
        Toy.signs(41),
        1e-5);
  }

  @Test
  void termsAreWeightedOverAllRanksThoughTheHeaderWaitsForTheOneBucket() {
    TrainingStep twoTerms =
        (model, batch) -> {
          Tensor output = model.forward(batch.inputs().only());
          return Losses.crossEntropy()
              .apply(output, batch.labels().only())
              .named("fit")
              .plus(Losses.mse().apply(output, output.zerosLike()).named("size"));
        };
    assertSameTraining(
        3,
        () ->
            Trainer.builder()
                .model(Toy::network)
                .step(twoTerms)
                .optimizer(Toy.sgd(0.3))
                .batchSize(10)
                .bucketBytes(4_000_000),
        Toy.signs(31),
        1e-5);
  }

  @ParameterizedTest
  @CsvSource({"FP16, 2e-3", "BF16, 2e-2"})
  void compressionOnlyRoundsTheGradients(Compression compression, double tolerance) {
    Dataset data = Toy.signs(40);
    Supplier<Trainer.Builder> trainer =
        () -> Toy.classifier().model(AwkwardNetwork::new).optimizer(Toy.sgd(0.05));
    Tensors rounded = fit(2, world -> trainer.get().compression(compression), world -> data);
    Tensors exact = fit(2, world -> trainer.get(), world -> data);
    Toy.assertClose(rounded, exact, tolerance);
    assertThat(Toy.bits(rounded)).isNotEqualTo(Toy.bits(exact));
  }

  @Test
  void aBucketLeavesWhileBackwardStillRuns() {
    Dataset data = Toy.signs(10);
    Ranks.run(
        2,
        world -> {
          Group group = world.group();
          AtomicLong afterHeader = new AtomicLong();
          AtomicBoolean sent = new AtomicBoolean();
          // Each hook waits for what is under way. The first lets the header arrive, and the second
          // sees a bucket.
          try (GradientHook<Tensor> first =
                  new GradientHook<>(
                      gradient ->
                          afterHeader.set(
                              group.drain() ? group.session().bytesOffered() : Long.MAX_VALUE));
              GradientHook<Tensor> last =
                  new GradientHook<>(
                      gradient ->
                          sent.set(
                              group.drain()
                                  && group.session().bytesOffered() > afterHeader.get()))) {
            Sequential model = Sequential.of(new Linear(4, 4, false), new Linear(4, 2, false));
            Toy.weights(
                Trainer.builder()
                    .communicator(world)
                    .model(() -> model)
                    .replicas(1)
                    .bucketBytes(1)
                    .step(
                        (own, batch) -> {
                          Tensor hidden =
                              own.modules().get("0").forward(batch.inputs().only()).tanh();
                          Tensor output = own.modules().get("1").forward(hidden.mul(2));
                          first.attach(output);
                          last.attach(hidden);
                          return Losses.crossEntropy().apply(output, batch.labels().only());
                        }),
                data);
          }
          assertThat(sent).isTrue();
          return true;
        });
  }

  @Test
  void unevenShardsUseEveryRowOnce() {
    List<Long> read = Collections.synchronizedList(new ArrayList<>());
    Dataset all = Toy.signs(17);
    long[] starts = {0, 10, 17, 17};
    Function<Communicator, Dataset> shard =
        world ->
            Datasets.partition(
                Datasets.ofBatches(
                        17,
                        rows -> {
                          Arrays.stream(rows).forEach(read::add);
                          return all.read(rows);
                        })
                    .slice(starts[world.rank()], starts[world.rank() + 1]));
    fit(3, world -> Toy.classifier().batchSize(4), shard);
    assertThat(read).containsExactlyInAnyOrderElementsOf(LongStream.range(0, 17).boxed().toList());
    Toy.assertClose(
        fit(3, world -> Toy.classifier().batchSize(17).epochs(3), shard),
        Toy.weights(Toy.classifier().batchSize(17).epochs(3), all),
        1e-5);
  }

  @Test
  void ranksSeeTheGlobalMetricAndNotTheirOwn() {
    Ranks.run(
        2,
        world -> {
          long wrong = world.rank() == 0 ? 1 : 5;
          Dataset own =
              Datasets.partition(
                  Toy.of(Tensor.ones(10, 1), Tensor.arange(10).lt((double) wrong).to(DType.INT64)));
          Listener stopAtTarget =
              new Listener() {
                @Override
                public void afterValidation(Training training, Report validation) {
                  if (validation.metric("val_accuracy") >= 0.8) {
                    training.stop();
                  }
                }
              };
          try (Fit fit =
              Toy.classifier()
                  .communicator(world)
                  .model(() -> new Linear(Parameter.of(Tensor.of(new float[] {1, 0}, 2, 1)), null))
                  .optimizer(Toy.sgd(0))
                  .metrics(Metrics.accuracy())
                  .epochs(2)
                  .listener(stopAtTarget)
                  .build()
                  .fit(own, own)) {
            assertThat(fit.history().epochs())
                .hasSize(2)
                .allMatch(epoch -> epoch.metric("val_accuracy") == 0.7);
          }
          return true;
        });
  }

  @Test
  void aNanOnOneRankStopsAllAndNamesIt(@TempDir Path folder) {
    Tensor x = Tensor.randn(30, 4);
    x.select(0, 17).fill(Double.NaN);
    Dataset data = Toy.of(x, Tensor.full(0, DType.INT64, 30));
    assertThat(
            Ranks.failures(
                2,
                world ->
                    Toy.weights(
                        Toy.classifier()
                            .communicator(world)
                            .shuffle(false)
                            .checkpoints(Checkpoints.in(folder).everySteps(1)),
                        data)))
        .allSatisfy(
            thrown ->
                assertThat(thrown)
                    .hasMessageStartingWith("step 2: the loss is NaN")
                    .hasMessageContaining("rank 1 on here")
                    .hasMessageNotContaining("rank 0"));
    assertThat(CheckpointFolder.checkpointsIn(folder))
        .singleElement()
        .satisfies(
            saved ->
                assertThat(Safetensors.read(saved.resolve("model.safetensors")).asMap().values())
                    .allMatch(tensor -> Double.isFinite(tensor.sum().item())));
  }

  @Test
  void onlyTouchedRowsOfATableAreSent() {
    Dataset data =
        Toy.of(
            Tensor.of(LongStream.range(0, 8192).map(row -> row % 10 * 99_991).toArray()),
            Tensor.ones(8192, 4));
    Function<Supplier<Module>, Trainer.Builder> trainer =
        model ->
            Trainer.builder()
                .model(model)
                .loss(Losses.mse())
                .optimizer(Toy.sgd(1))
                .batchSize(8192)
                .shuffle(false)
                .replicas(1);
    Ranks.run(
        2,
        world -> {
          AtomicLong before = new AtomicLong();
          Listener meter =
              new Listener() {
                @Override
                public void onStart(Training training) {
                  before.set(world.group().session().bytesOffered());
                }

                @Override
                public void afterStep(Training training, Report step) {
                  // Two headers of 256 bytes, and 10 rows of an id and 4 floats.
                  assertThat(world.group().session().bytesOffered() - before.get())
                      .isBetween(240L, 1200L);
                }
              };
          Tensor sparse =
              Toy.weights(
                      trainer
                          .apply(() -> Embedding.sparse(1_000_000, 4))
                          .communicator(world)
                          .listener(meter),
                      data)
                  .only();
          assertThat(
                  sparse
                      .sub(
                          Toy.weights(trainer.apply(() -> new Embedding(1_000_000, 4)), data)
                              .only())
                      .abs()
                      .max()
                      .item())
              .isLessThan(1e-4);
          return true;
        });
  }

  @Test
  void synchronisedBatchNormMakesTheLayoutIrrelevant() {
    Function<Supplier<Module>, Trainer.Builder> trainer =
        norm ->
            Toy.classifier()
                .model(
                    () ->
                        Sequential.of(
                            new Linear(4, 6),
                            norm.get(),
                            new Tanh(),
                            new Linear(6, 6),
                            norm.get(),
                            new Linear(6, 2)))
                .optimizer(Toy.sgd(0.05))
                .bucketBytes(64);
    // The last batch has three rows for four workers.
    Dataset data = Toy.signs(33);
    Tensors plain = Toy.weights(trainer.apply(() -> new BatchNorm(6)).replicas(1), data);
    Toy.assertClose(
        fit(2, world -> trainer.apply(() -> BatchNorm.synchronised(6)), world -> data),
        plain,
        1e-4);
    Toy.assertClose(
        Toy.weights(trainer.apply(() -> BatchNorm.synchronised(6)).replicas(3), data), plain, 1e-4);
  }

  @Test
  void firstWeightsComeFromRankZeroAndOnlyItSaves(@TempDir Path folder) {
    Dataset data = Toy.signs(10);
    Ranks.run(
        2,
        world -> {
          try (Fit fit =
              Toy.classifier()
                  .communicator(world)
                  .model(() -> new Linear(Parameter.constant(world.rank() + 5, 2, 4), null))
                  .optimizer(Toy.sgd(0))
                  .build()
                  .fit(data)) {
            assertThat(fit.model().module().state().only().toFloatArray()).containsOnly(5);
            fit.model().save(folder.resolve("rank" + world.rank()));
          }
          return true;
        });
    assertThat(folder.toFile().list()).containsExactly("rank0");
  }

  @Test
  void anOwnLoopsCollectivesSpanAllWorkers() {
    Ranks.run(
        2,
        world -> {
          try (Replicas replicas =
              Replicas.builder()
                  .communicator(world)
                  .model(Toy::network)
                  .replicas(1 + world.rank())
                  .build()) {
            replicas.run(
                replica -> assertThat(replica.sum(1, replica.worker())).containsExactly(3, 3));
          }
          return true;
        });
  }

  static Stream<Arguments> disagreements() {
    return Stream.of(
        Arguments.of(
            (UnaryOperator<Trainer.Builder>)
                other ->
                    other.model(
                        () -> Sequential.of(new Linear(4, 7), new Tanh(), new Linear(7, 2))),
            20,
            "parameter 0.weight is [9, 4] for rank 0 on here but [7, 4] for rank 1"),
        Arguments.of(
            (UnaryOperator<Trainer.Builder>) other -> other.batchSize(8),
            20,
            "batch_size is 10 for rank 0 on here but 8"),
        Arguments.of(
            (UnaryOperator<Trainer.Builder>) other -> other.optimizer(Toy.sgd(0.1)),
            20,
            "learningRate=0.1"),
        Arguments.of((UnaryOperator<Trainer.Builder>) other -> other.epochs(2), 20, "epochs is 1"),
        Arguments.of(UnaryOperator.identity(), 21, "the training data is 20 rows"));
  }

  @ParameterizedTest
  @MethodSource("disagreements")
  void ranksThatDisagreeAreShownTheDifference(
      UnaryOperator<Trainer.Builder> change, int otherRows, String message) {
    assertThat(
            Ranks.failures(
                2,
                world ->
                    Toy.weights(
                        (world.rank() == 0 ? Toy.classifier() : change.apply(Toy.classifier()))
                            .communicator(world),
                        Toy.signs(world.rank() == 0 ? 20 : otherRows))))
        .allSatisfy(
            thrown ->
                assertThat(thrown)
                    .isInstanceOf(BadInputException.class)
                    .hasMessageContaining(message));
  }

  @Test
  void mirroredRefusesSeveralProcesses() {
    assertThat(
            Ranks.failures(
                2,
                world ->
                    Toy.weights(
                        Toy.classifier().communicator(world).strategy(Strategy.MIRRORED),
                        Toy.signs(10))))
        .allSatisfy(thrown -> assertThat(thrown).hasMessageContaining("mirrored"));
  }

  private static Trainer.Builder withFault(Communicator world, int rank, Runnable fault) {
    return Trainer.builder()
        .communicator(world)
        .model(Toy::network)
        .replicas(1)
        .batchSize(6)
        .step(
            (model, batch) -> {
              if (world.rank() == rank) {
                fault.run();
              }
              return Losses.crossEntropy()
                  .apply(model.forward(batch.inputs().only()), batch.labels().only());
            });
  }

  @Test
  void everyRankGetsTheFirstCauseAndNotItsEcho() {
    assertThat(
            Ranks.failures(
                4,
                world ->
                    Toy.weights(
                        withFault(
                            world,
                            2,
                            () -> {
                              throw new ArithmeticException("planted");
                            }),
                        Toy.signs(30))))
        .allSatisfy(
            thrown ->
                assertThat(thrown)
                    .hasMessageStartingWith("rank 2 on here: step 1")
                    .hasStackTraceContaining("ArithmeticException: planted")
                    .hasStackTraceContaining("RanksTest"));
  }

  @Test
  void aStuckRankIsNamedWithItsStack() {
    assertThat(
            Ranks.failures(
                3,
                world ->
                    Toy.weights(
                        withFault(
                                world,
                                2,
                                () ->
                                    Daemons.endsWithin(
                                        new CompletableFuture<>(), Duration.ofMinutes(1)))
                            .stepTimeout(Duration.ofSeconds(2)),
                        Toy.signs(30))))
        .allSatisfy(
            thrown ->
                assertThat(thrown)
                    .hasMessageStartingWith("rank 2 on here: step 1")
                    .hasMessageContainingAll("step_timeout", "endsWithin"));
  }

  @Test
  void aSlowRankIsAStragglerAndNoFailure() {
    List<String> notices = new CopyOnWriteArrayList<>();
    AtomicInteger calls = new AtomicInteger();
    Ranks.run(
        2,
        rank -> Map.of("LOCKSTEP_HEARTBEAT_TIMEOUT", "2s"),
        world ->
            Toy.weights(
                withFault(
                        world,
                        1,
                        () ->
                            Daemons.endsWithin(
                                new CompletableFuture<>(),
                                Duration.ofMillis(calls.incrementAndGet() == 1 ? 3000 : 150)))
                    .listener(Toy.noticing(notices)),
                Toy.signs(180)));
    assertThat(notices).singleElement().asString().contains("rank 1 on here is a straggler");
  }

  @Test
  void linearScalingRisesFromTheBaseRateToItsMultiple() {
    Schedule rule = Schedules.linearScaling(64, 256, 2, Interval.EPOCH);
    assertThat(
            LongStream.of(0, 10, 20, 49)
                .mapToDouble(step -> rule.factor(new Schedule.Position(step, step / 10, 50, 5)))
                .toArray())
        .containsExactly(1, 2.5, 4, 4);
  }
}
