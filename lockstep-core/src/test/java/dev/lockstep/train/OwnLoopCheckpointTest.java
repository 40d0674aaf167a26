package dev.lockstep.train;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.lockstep.BadInputException;
import dev.lockstep.Ranks;
import dev.lockstep.StoppedException;
import dev.lockstep.data.Batch;
import dev.lockstep.data.Dataset;
import dev.lockstep.internal.Daemons;
import dev.lockstep.internal.Disk;
import dev.lockstep.nn.BatchNorm;
import dev.lockstep.nn.Dropout;
import dev.lockstep.nn.Losses;
import dev.lockstep.nn.Sequential;
import dev.lockstep.optim.Adam;
import dev.lockstep.tensor.Device;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BiConsumer;
import java.util.function.BiFunction;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.LongConsumer;
import java.util.function.LongFunction;
import java.util.function.Supplier;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class OwnLoopCheckpointTest {
  private static final class Crash extends RuntimeException {}

  private final Dataset data = Toy.signs(41);

  @TempDir Path folder;

  private static Replicas.Builder replicas(int count) {
    return Replicas.builder()
        .model(
            () ->
                Sequential.of(
                    new AwkwardNetwork(), new BatchNorm(2), new Dropout(count == 2 ? 0.3 : 0)))
        .optimizer(Adam.builder().eps(1e-4).build())
        .averageWeights(0.5)
        .batchSize(10)
        .device(Device.CPU)
        .replicas(count);
  }

  private Checkpoints everyStep() {
    return Checkpoints.in(folder.resolve("checkpoints")).everySteps(1).resume(true);
  }

  private static Report step(Replica replica, Batch batch) {
    return replica.step(
        batch,
        rows ->
            Losses.crossEntropy()
                .apply(replica.model().forward(rows.inputs().only()), rows.labels().only()));
  }

  /** Two steps for each batch, and a rate that halves after each epoch. */
  private Consumer<Replica> loop(LongConsumer afterStep) {
    return replica -> {
      for (long epoch = replica.epoch(); epoch < 3; epoch++) {
        for (Batch batch : replica.batches(data, epoch)) {
          for (int twice = 0; twice < 2; twice++) {
            afterStep.accept(step(replica, batch).step());
          }
        }
        replica.evaluate(data, Losses.crossEntropy());
        replica.setLearningRate(replica.learningRate() / 2);
      }
    };
  }

  private static Map<String, String> run(Replicas.Builder builder, Consumer<Replica> loop) {
    try (Replicas replicas = builder.build()) {
      replicas.run(loop);
      return Toy.bits(replicas.model().module().state());
    }
  }

  private static LongConsumer crashAfter(long step) {
    return taken -> {
      if (taken == step) {
        throw new Crash();
      }
    };
  }

  /** Between a batch's two steps, after them, and in the first step of an epoch. */
  @ParameterizedTest
  @ValueSource(longs = {5, 14, 11, 21})
  void aLoopThatCrashesAndResumesEndsWithTheBitsOfAnUnbrokenOne(long step) {
    assertThatThrownBy(() -> run(replicas(2).checkpoints(everyStep()), loop(crashAfter(step))))
        .hasRootCauseInstanceOf(Crash.class);
    Set<Long> repeated = ConcurrentHashMap.newKeySet();

    assertThat(run(replicas(2).checkpoints(everyStep()), loop(repeated::add)))
        .isEqualTo(run(replicas(2), loop(taken -> {})));
    assertThat(Collections.min(repeated)).isBetween(step - 3, step);
  }

  @Test
  void aStopFileSuspendsAllRanksAndOneRankGoesOnFromThere() {
    Path stop = folder.resolve("stop");
    Checkpoints checkpoints =
        Checkpoints.in(folder.resolve("checkpoints")).suspendOnFile(stop).resume(true);
    Consumer<Replica> plain =
        replica -> {
          for (int epoch = 0; epoch < 3; epoch++) {
            for (Batch batch : replica.batches(data, epoch)) {
              step(replica, batch);
            }
          }
        };
    Disk.publish(stop, Files::createFile);
    Supplier<Replicas.Builder> builder = () -> replicas(1).model(AwkwardNetwork::new);

    assertThat(
            Ranks.outcomes(
                2,
                rank -> Map.of(),
                world -> run(builder.get().communicator(world).checkpoints(checkpoints), plain)))
        .allSatisfy(
            outcome ->
                assertThatThrownBy(() -> Daemons.result(outcome))
                    .isInstanceOf(StoppedException.class)
                    .hasMessageContaining("stopped after step 1"));

    try (Replicas resumed = builder.get().replicas(3).checkpoints(checkpoints).build();
        Replicas unbroken = builder.get().build()) {
      resumed.run(plain);
      unbroken.run(plain);
      Toy.assertClose(resumed.model().module().state(), unbroken.model().module().state(), 2e-5);
    }
  }

  @Test
  void aLoopThatReadsItsOwnDataGoesOnFromItsStepWithItsState() {
    Function<LongConsumer, Consumer<Replica>> loop =
        afterStep ->
            replica -> {
              assertThat(replica.state()).hasSize((int) replica.steps());
              while (replica.steps() < 6) {
                replica.setState(new byte[(int) replica.steps() + 1]);
                long[] rows = {replica.steps(), 10 + replica.worker(), 20};
                afterStep.accept(step(replica, data.read(rows)).step());
              }
            };
    assertThatThrownBy(() -> run(replicas(2).checkpoints(everyStep()), loop.apply(crashAfter(4))))
        .hasRootCauseInstanceOf(Crash.class);

    assertThat(run(replicas(2).checkpoints(everyStep()), loop.apply(taken -> {})))
        .isEqualTo(
            run(
                replicas(2).checkpoints(Checkpoints.in(folder.resolve("other"))),
                loop.apply(taken -> {})));
  }

  /** A program of {@code runs}, which take their steps through the function that they are given. */
  private void assertResumesAnywhere(
      long steps, Function<BiConsumer<Replica, Batch>, List<Consumer<Replica>>> runs) {
    BiFunction<Replicas.Builder, Long, Map<String, String>> program =
        (builder, crash) -> {
          try (Replicas replicas = builder.build()) {
            runs.apply((replica, batch) -> crashAfter(crash).accept(step(replica, batch).step()))
                .forEach(replicas::run);
            assertThat(replicas.steps()).isEqualTo(steps);
            return Toy.bits(replicas.model().module().state());
          }
        };
    for (long step = 1; step <= steps; step++) {
      long crash = step;
      assertThatThrownBy(() -> program.apply(replicas(2).checkpoints(everyStep()), crash))
          .hasRootCauseInstanceOf(Crash.class);
    }
    assertThat(program.apply(replicas(2).checkpoints(everyStep()), 0L))
        .isEqualTo(program.apply(replicas(2).checkpoints(everyStep()), 0L))
        .isEqualTo(
            program.apply(replicas(2).checkpoints(Checkpoints.in(folder.resolve("other"))), 0L));
  }

  @Test
  void phasesOnTheSameDataEachGoOnInTheirOwnRun() {
    Dataset few = Toy.signs(15);
    assertResumesAnywhere(
        8,
        step ->
            Collections.nCopies(
                2,
                replica -> {
                  for (long epoch = replica.epoch(); epoch < 2; epoch++) {
                    replica.batches(few, epoch).forEach(batch -> step.accept(replica, batch));
                    replica.setLearningRate(replica.learningRate() / 2);
                  }
                }));
  }

  @Test
  void anEpochThatTheLoopHasSavedItselfIsDone() {
    Dataset few = Toy.signs(15);
    assertResumesAnywhere(
        4,
        step ->
            List.of(
                replica -> {
                  for (long epoch = replica.epoch(); epoch < 2; epoch++) {
                    replica.batches(few, epoch).forEach(batch -> step.accept(replica, batch));
                    replica.setLearningRate(replica.learningRate() / 2);
                    replica.setState(new byte[(int) epoch + 1]);
                    replica.checkpoint();
                  }
                }));
    run(replicas(2).checkpoints(everyStep()), replica -> assertThat(replica.state()).hasSize(2));
  }

  @Test
  void nestedLoopsGoOnWithinTheOuterBatch() {
    Dataset outer = Toy.signs(25);
    Dataset inner = Toy.signs(15);
    assertResumesAnywhere(
        6,
        step ->
            List.of(
                replica -> {
                  for (Batch unused : replica.batches(outer, 0)) {
                    replica.batches(inner, 0).forEach(batch -> step.accept(replica, batch));
                  }
                }));
  }

  @Test
  void datasetsSideBySideGoOnTogetherPastAValidationOfTheLoopsOwn() {
    Dataset few = Toy.signs(15);
    Dataset validation = Toy.signs(12);
    assertResumesAnywhere(
        4,
        step ->
            List.of(
                replica -> {
                  for (long epoch = replica.epoch(); epoch < 2; epoch++) {
                    Iterator<Batch> other = replica.batches(data, epoch).iterator();
                    for (Batch unused : replica.batches(few, epoch)) {
                      step.accept(replica, other.next());
                      assertThat(replica.batches(validation, 0)).hasSize(2);
                    }
                  }
                }));
  }

  @Test
  void aCheckpointIsDueThoughNoBatchEndsOnItsStep() {
    Checkpoints rarely = everyStep().everySteps(7).atEpochEnd(false);
    assertThatThrownBy(() -> run(replicas(1).checkpoints(rarely), loop(crashAfter(10))))
        .hasRootCauseInstanceOf(Crash.class);

    run(replicas(1).checkpoints(rarely), replica -> assertThat(replica.steps()).isEqualTo(8));
  }

  @Test
  void aSuspendedLoopLeavesTheAverageAsItsModel() {
    Checkpoints late = everyStep().suspendAt(Instant.EPOCH);
    Map<String, String> suspended;
    try (Replicas replicas = replicas(1).checkpoints(late).build()) {
      assertThatThrownBy(() -> replicas.run(loop(taken -> {})))
          .isInstanceOf(StoppedException.class);
      suspended = Toy.bits(replicas.model().module().state());
    }

    assertThat(suspended).isEqualTo(run(replicas(1).checkpoints(everyStep()), replica -> {}));
  }

  @Test
  void aProgramThatLeavesOutAnEarlierRunIsRefusedAndSkipsNothing() {
    LongFunction<Consumer<Replica>> epoch =
        number -> replica -> replica.batches(data, number).forEach(batch -> step(replica, batch));
    try (Replicas replicas = replicas(1).checkpoints(everyStep()).build()) {
      replicas.run(epoch.apply(0));
      replicas.run(epoch.apply(1));
    }

    assertThatThrownBy(() -> run(replicas(1).checkpoints(everyStep()), epoch.apply(2)))
        .hasMessageContainingAll("cannot resume", "started with epoch 0", "now with epoch 2");
  }

  @Test
  void otherDataOrAnotherModelIsRefused() {
    assertThatThrownBy(() -> run(replicas(1).checkpoints(everyStep()), loop(crashAfter(7))))
        .hasRootCauseInstanceOf(Crash.class);

    assertThatThrownBy(
            () ->
                run(
                    replicas(1).checkpoints(everyStep()),
                    replica ->
                        replica.batches(Toy.signs(30), 0).forEach(batch -> step(replica, batch))))
        .isInstanceOf(BadInputException.class)
        .hasMessageContainingAll("cannot resume", "41 rows");
    assertThatThrownBy(() -> replicas(1).model(Toy::network).checkpoints(everyStep()).build())
        .hasMessageContaining("cannot resume");
    assertThatThrownBy(() -> replicas(1).checkpoints(everyStep().resume(false)).build())
        .hasMessageContaining("holds checkpoints already");
  }
}
