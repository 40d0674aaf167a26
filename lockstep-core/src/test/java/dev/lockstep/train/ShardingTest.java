package dev.lockstep.train;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import dev.lockstep.Ranks;
import dev.lockstep.comm.Communicator;
import dev.lockstep.comm.internal.Group;
import dev.lockstep.data.Batch;
import dev.lockstep.data.Dataset;
import dev.lockstep.internal.Daemons;
import dev.lockstep.nn.BatchNorm;
import dev.lockstep.nn.Linear;
import dev.lockstep.nn.Loss;
import dev.lockstep.nn.Losses;
import dev.lockstep.nn.Sequential;
import dev.lockstep.optim.Adam;
import dev.lockstep.optim.Optimizer;
import dev.lockstep.optim.Sgd;
import dev.lockstep.strategy.Compression;
import dev.lockstep.strategy.Strategy;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.Tensors;
import dev.lockstep.train.internal.SampleStream;
import dev.lockstep.train.internal.checkpoint.RunControl;
import dev.lockstep.train.internal.checkpoint.StoredCheckpoint;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Function;
import java.util.function.Supplier;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What a sharded optimizer must do beyond the {@link ReducerContract}. */
class ShardingTest {
  private static final Optimizer ADAM = Adam.builder().learningRate(0.01).eps(1e-4).build();

  private final Dataset data = Toy.signs(21);

  @TempDir Path folder;

  private static Trainer.Builder awkward() {
    return Toy.classifier()
        .model(AwkwardNetwork::new)
        .optimizer(ADAM)
        .averageWeights(0.5)
        .clipNorm(1)
        .replicas(1);
  }

  /** Its shares take several rounds, through shared memory and through sockets. */
  private static Trainer.Builder large() {
    return Toy.classifier()
        .model(
            () -> Sequential.of(new Linear(4, 1100), new Linear(1100, 1001), new Linear(1001, 2)))
        .optimizer(Toy.sgd(0.01))
        .replicas(1);
  }

  private static Replicas sharingAnAverage(Communicator world) {
    return Replicas.builder()
        .model(Toy::network)
        .averageWeights(0.5)
        .replicas(1)
        .shardOptimizer(true)
        .communicator(world)
        .build();
  }

  /** {@code hosts} has a letter for each rank. */
  private static <T> List<T> on(String hosts, Function<Communicator, T> body) {
    return Ranks.run(
        hosts.length(), rank -> Map.of("LOCKSTEP_HOST", "host-" + hosts.charAt(rank)), body);
  }

  private Tensors fit(String hosts, Supplier<Trainer.Builder> trainer) {
    List<Tensors> all = on(hosts, world -> Toy.weights(trainer.get().communicator(world), data));
    assertThat(
            all.stream()
                .map(
                    each ->
                        each.asMap().values().stream()
                            .map(tensor -> ByteBuffer.wrap(tensor.toBytes()))
                            .toList())
                .distinct())
        .as("the ranks' weights")
        .hasSize(1);
    return all.get(0);
  }

  @ParameterizedTest
  @CsvSource({
    "aaa, COLLECTIVE, NONE, 2e-5",
    "abaab, HIERARCHICAL, NONE, 2e-5",
    "aa, COLLECTIVE, FP16, 2e-3",
    "ab, COLLECTIVE, BF16, 2e-2"
  })
  void everyTransportReachesTheWeightsOfOneWorker(
      String hosts, Strategy strategy, Compression compression, double tolerance) {
    Supplier<Trainer.Builder> trainer =
        () -> awkward().optimizer(Sgd.builder().learningRate(0.1).momentum(0.9).build());
    Toy.assertClose(
        fit(
            hosts,
            () -> trainer.get().shardOptimizer(true).strategy(strategy).compression(compression)),
        Toy.weights(trainer.get(), data),
        tolerance);
  }

  @ParameterizedTest
  @ValueSource(strings = {"aaa", "abc"})
  void sharesOfSeveralRoundsArriveWhole(String hosts) {
    Tensors expected = Toy.weights(large(), data);
    fit(hosts, () -> large().shardOptimizer(true).bucketBytes(1L << 30))
        .asMap()
        .forEach(
            (name, found) ->
                assertThat(found.sub(expected.get(name)).abs().max().item())
                    .as(name)
                    .isLessThan(1e-5));
  }

  @Test
  void ranksMayHaveDifferentNumbersOfReplicas() {
    Tensors expected = Toy.weights(awkward(), data);
    on(
            "aab",
            world ->
                Toy.weights(
                    awkward()
                        .shardOptimizer(true)
                        .communicator(world)
                        .replicas(1 + world.rank())
                        .bucketBytes(64),
                    data))
        .forEach(found -> Toy.assertClose(found, expected, 2e-5));
  }

  @Test
  void ranksThatGetNoShareStillServeASynchronisedBatchNorm() {
    Supplier<Trainer.Builder> trainer =
        () ->
            Toy.classifier()
                .model(() -> Sequential.of(new Linear(4, 2, false), BatchNorm.synchronised(2)))
                .batchSize(7)
                .replicas(1);
    Toy.assertClose(
        fit("aabb", () -> trainer.get().shardOptimizer(true)),
        Toy.weights(trainer.get(), data),
        2e-5);
  }

  /** A ring sends 2(N - 1)/N of what it is given, and an all-to-all just what it is given. */
  @Test
  void aStepSendsNoMoreThanARingAllReduce() {
    double[] offered = new double[2];
    for (int sharded = 0; sharded < 2; sharded++) {

      boolean isOn = sharded == 1;
      offered[sharded] =
          on("abc", world -> offeredInAStep(large().shardOptimizer(isOn), world)).stream()
              .mapToLong(Long::longValue)
              .average()
              .orElseThrow();
    }
    assertThat(offered[1] / (offered[0] * 2 * 2 / 3)).isCloseTo(1, within(1e-3));
  }

  private long offeredInAStep(Trainer.Builder trainer, Communicator world) {
    List<Long> offered = new ArrayList<>();
    Listener meter =
        Toy.afterStep((training, step) -> offered.add(world.group().session().bytesOffered()));
    Toy.weights(trainer.communicator(world).listener(meter), data);
    return offered.get(1) - offered.get(0);
  }

  /** Two ranks add up in the one possible order, so here sharding changes no bit. */
  @Test
  void aCheckpointIsThatOfAnUnshardedRunAndResumesEitherWay() {
    Function<String, Trainer.Builder> saving =
        name ->
            awkward().clipNorm(1e9).checkpoints(Checkpoints.in(folder.resolve(name)).resume(true));
    fit("ab", () -> saving.apply("whole"));
    fit("ab", () -> saving.apply("sharded").shardOptimizer(true));
    assertThat(optimizerState("sharded"))
        .containsKey("head.weight.ema")
        .isEqualTo(optimizerState("whole"));

    Map<String, String> unbroken = Toy.bits(fit("ab", () -> awkward().clipNorm(1e9).epochs(2)));
    assertThat(Toy.bits(fit("aa", () -> saving.apply("whole").epochs(2).shardOptimizer(true))))
        .isEqualTo(unbroken);
    assertThat(Toy.bits(fit("ab", () -> saving.apply("sharded").epochs(2)))).isEqualTo(unbroken);
  }

  private Map<String, String> optimizerState(String run) {
    return Toy.bits(Toy.saved(folder.resolve(run), StoredCheckpoint.OPTIMIZER));
  }

  @Test
  void anOwnLoopHoldsAShareOfTheStateAndResumesWithItsAverage() {
    Supplier<Replicas.Builder> replicas =
        () ->
            Replicas.builder()
                .model(AwkwardNetwork::new)
                .optimizer(ADAM)
                .averageWeights(0.5)
                .batchSize(10)
                .replicas(1);
    OwnLoop alone = ownLoop(replicas.get(), 2);
    Function<Communicator, Replicas.Builder> sharded =
        world ->
            replicas
                .get()
                .communicator(world)
                .shardOptimizer(true)
                .checkpoints(Checkpoints.in(folder).resume(true));
    on("aa", world -> ownLoop(sharded.apply(world), 1));
    for (OwnLoop rank : on("aab", world -> ownLoop(sharded.apply(world), 2))) {
      Toy.assertClose(rank.weights(), alone.weights(), 2e-5);
      assertThat((double) rank.stateBytes() / (double) alone.stateBytes())
          .isCloseTo(1.0 / 3, within(0.01));
    }
  }

  private record OwnLoop(Tensors weights, long stateBytes) {}

  private OwnLoop ownLoop(Replicas.Builder builder, int epochs) {
    try (Replicas replicas = builder.build()) {
      replicas.run(
          replica -> {
            for (long epoch = replica.epoch(); epoch < epochs; epoch++) {
              for (Batch batch : replica.batches(data, epoch)) {
                replica.step(
                    batch,
                    rows ->
                        Losses.crossEntropy()
                            .apply(
                                replica.model().forward(rows.inputs().only()),
                                rows.labels().only()));
              }
              replica.evaluate(data, Losses.crossEntropy());
            }
          });
      return new OwnLoop(
          replicas.model().module().state().map(each -> each.copy().keep()),
          replicas.weights.scaling().stateBytes());
    }
  }

  @Test
  void anOwnLoopThatFailsReportsItsCauseAndNotTheAverage() {
    assertThat(
            Ranks.failures(
                2,
                world -> {
                  try (Replicas replicas = sharingAnAverage(world)) {
                    replicas.run(
                        replica -> {
                          if (world.rank() == 1) {
                            throw new ArithmeticException("planted");
                          }
                          replica.barrier();
                        });
                  }
                }))
        .allSatisfy(thrown -> assertThat(thrown).hasStackTraceContaining("planted"));
  }

  /** Rank 0 alone writes a stream's models, and alone knows when one is due. */
  @Test
  void theRanksLendTheirSharesOfTheAverageToAnInterimModel() {
    List<Tensors> written = new CopyOnWriteArrayList<>();
    SampleStream.Models models =
        new SampleStream.Models(
            Duration.ZERO, model -> written.add(model.state().map(each -> each.copy().keep())));
    List<Tensors> averages =
        on(
            "aa",
            world -> {
              try (Replicas replicas = sharingAnAverage(world)) {
                RunControl control = new RunControl();
                InterimModels interim =
                    new InterimModels(
                        world.rank() == 0 ? models : null,
                        new RunWeights(replicas, null, Map.of()),
                        control);
                replicas.run(
                    replica -> {
                      interim.start(world.group());
                      for (int step = 1; step <= 2; step++) {
                        replica.step(Loss.mean(replica.model().forward(Tensor.ones(1, 4))));
                        control.setSteps(step);
                        assertThat(interim.isDue()).isTrue();
                        interim.write();
                      }
                    });
                return replicas.model().module().state().map(each -> each.copy().keep());
              }
            });
    assertThat(written).hasSize(2);
    assertThat(Toy.bits(written.get(1))).isEqualTo(Toy.bits(averages.get(1)));
  }

  @Test
  void oneProcessIsUnshardedButStillCountsAsDivided() {
    assertThat(Toy.bits(Toy.weights(awkward().shardOptimizer(true), data)))
        .isEqualTo(Toy.bits(Toy.weights(awkward(), data)));
    try (Replicas replicas = Replicas.builder().model(Toy::network).shardOptimizer(true).build()) {
      assertThat(new RunWeights(replicas, null, Map.of()).divided())
          .contains("the optimizer's state");
    }
  }

  @Test
  void aRankThatFailsEndsTheWaitForItsShare() {
    List<CompletableFuture<Boolean>> ranks =
        Ranks.outcomes(
            3,
            rank -> Map.of("LOCKSTEP_HOST", "host" + rank),
            world -> {
              Group group = world.group();
              return group.guard(
                  () ->
                      group.call(
                          () -> {
                            group.transport().sum(Tensor.zeros(1));
                            if (world.rank() == 2) {
                              throw new ArithmeticException("planted");
                            }
                            group.transport().allGatherParts(Tensor.zeros(12).chunk(3, 0));
                            return true;
                          }));
            });
    assertThat(ranks)
        .allSatisfy(
            rank ->
                assertThatThrownBy(() -> Daemons.result(rank)).hasStackTraceContaining("planted"));
  }

  @Test
  void ranksMustAgreeOnIt() {
    assertThat(
            Ranks.failures(
                2,
                world ->
                    Toy.weights(
                        awkward().communicator(world).shardOptimizer(world.rank() == 0), data)))
        .allSatisfy(
            thrown ->
                assertThat(thrown)
                    .hasMessageContainingAll("the ranks disagree", "shard_optimizer is true"));
  }
}
