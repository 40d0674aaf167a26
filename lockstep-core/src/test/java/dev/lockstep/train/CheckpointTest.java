package dev.lockstep.train;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.lockstep.BadInputException;
import dev.lockstep.Ranks;
import dev.lockstep.StoppedException;
import dev.lockstep.data.Dataset;
import dev.lockstep.data.Datasets;
import dev.lockstep.internal.Daemons;
import dev.lockstep.internal.FolderLock;
import dev.lockstep.nn.BatchNorm;
import dev.lockstep.nn.Dropout;
import dev.lockstep.nn.Linear;
import dev.lockstep.nn.ReLU;
import dev.lockstep.nn.Sequential;
import dev.lockstep.optim.Adagrad;
import dev.lockstep.optim.Adam;
import dev.lockstep.optim.Interval;
import dev.lockstep.optim.Schedules;
import dev.lockstep.tensor.DType;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.train.internal.checkpoint.CheckpointFolder;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Phaser;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.BiConsumer;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class CheckpointTest {
  private static final Dataset TRAIN = Toy.signs(37);
  private static final Dataset VALIDATION = Toy.signs(12);

  @TempDir Path folder;
  private final List<String> notices = new CopyOnWriteArrayList<>();

  /** Has state of its own, and changes which parameters train. */
  private static final class Thaw implements Listener {
    private int seen;

    @Override
    public void onStart(Training training) {
      training.model().parameters().get("0.bias").frozen(true);
    }

    @Override
    public void afterStep(Training training, Report step) {
      if (++seen == 3) {
        training.model().parameters().get("0.bias").frozen(false);
      }
    }

    @Override
    public byte[] saveState() {
      return new byte[] {(byte) seen};
    }

    @Override
    public void restoreState(byte[] state) {
      seen = state[0];
    }
  }

  private static Trainer.Builder stateful() {
    return Toy.classifier()
        .model(
            () ->
                Sequential.of(
                    new Linear(4, 9), new BatchNorm(9), new Dropout(0.3), new Linear(9, 2)))
        .optimizer(Adam.builder().learningRate(0.3).build())
        .schedule(
            Schedules.plateau("loss", Interval.STEP)
                .patience(1)
                .factor(0.7)
                .build()
                .times(Schedules.warmup(3, Interval.STEP)))
        .earlyStopping(EarlyStopping.on("val_loss", 3))
        .validateEvery(3)
        .epochs(6)
        .listener(new Thaw());
  }

  private Trainer.Builder resuming(Trainer.Builder trainer) {
    return trainer.checkpoints(Checkpoints.in(folder).resume(true)).listener(Toy.noticing(notices));
  }

  private static Listener suspendAt(long step) {
    return Toy.afterStep(
        (training, report) -> {
          if (report.step() == step) {
            training.suspend();
          }
        });
  }

  private void suspendAt(long step, Trainer.Builder trainer, Dataset data) {
    assertThatThrownBy(() -> Toy.weights(resuming(trainer).listener(suspendAt(step)), data))
        .isInstanceOf(StoppedException.class)
        .hasMessageContaining("after step " + step);
  }

  private static List<Object> outcome(Trainer.Builder trainer) {
    try (Fit fit = trainer.build().fit(TRAIN, VALIDATION)) {
      return List.of(
          Toy.bits(fit.model().module().state()),
          Stream.of(
                  fit.history().epochs(),
                  fit.history().validations(),
                  fit.history().best().stream().toList())
              .flatMap(List::stream)
              .map(each -> List.of(each.epoch(), each.step(), each.rows(), each.metrics()))
              .toList());
    }
  }

  private List<String> saved() {
    return CheckpointFolder.checkpointsIn(folder).stream()
        .map(path -> path.getFileName().toString().replaceAll("-0*(\\d)", " $1").replace("-", " "))
        .toList();
  }

  /** Has a buffer of random bits for each type and for shapes of every rank, empty ones too. */
  private static final class EveryBuffer extends dev.lockstep.nn.Module {
    private final Linear layer = child("layer", new Linear(4, 2));

    EveryBuffer(long seed) {
      Random random = new Random(seed);
      for (DType type : DType.values()) {
        for (long[] shape : new long[][] {{}, {3}, {3, 2}, {0, 2}, {2, 0}, {2, 1, 2}}) {
          byte[] bytes = new byte[(int) Arrays.stream(shape).reduce(type.bytes(), (a, b) -> a * b)];
          // No exponent is all ones, since a model with a NaN is not saved.
          IntStream.range(0, bytes.length)
              .forEach(i -> bytes[i] = (byte) random.nextInt(type == DType.BOOL ? 2 : 0x70));
          buffer(type + Arrays.toString(shape), Tensor.ofBytes(bytes, type, shape));
        }
      }
    }

    @Override
    public Tensor forward(Tensor input) {
      return layer.forward(input);
    }
  }

  @Test
  void buffersOfEveryTypeAndShapeComeBackBitForBit() {
    suspendAt(2, Toy.classifier().model(() -> new EveryBuffer(1)), TRAIN);
    assertThat(
            Toy.bits(
                Toy.weights(resuming(Toy.classifier().model(() -> new EveryBuffer(2))), TRAIN)))
        .isEqualTo(Toy.bits(Toy.weights(Toy.classifier().model(() -> new EveryBuffer(1)), TRAIN)));
  }

  @Test
  void aRunThatIsSuspendedAfterEveryStepEndsAsAnUnbrokenOne() {
    List<Object> unbroken = outcome(stateful());
    int suspensions = 0;
    while (catchThrowable(
            () ->
                outcome(
                    resuming(stateful())
                        .listener(Toy.afterStep((training, step) -> training.suspend()))))
        instanceof StoppedException) {
      suspensions++;
    }
    assertThat(suspensions).isBetween(7, 23);
    assertThat(outcome(resuming(stateful()))).isEqualTo(unbroken);
    assertThat(notices.get(0)).contains("starts afresh");
    assertThat(notices.get(notices.size() - 1)).contains("had stopped early");
  }

  @Test
  void aResumedRunReadsTheRowsOfAnUnbrokenOne() {
    List<Long> read = new ArrayList<>();
    Dataset logged =
        Datasets.ofBatches(
            37,
            rows -> {
              Arrays.stream(rows).forEach(read::add);
              return TRAIN.read(rows);
            });
    Supplier<Trainer.Builder> trainer = () -> Toy.classifier().replicas(1).prefetch(0).epochs(3);
    Toy.weights(trainer.get(), logged);
    List<Long> unbroken = List.copyOf(read);
    read.clear();
    suspendAt(5, trainer.get(), logged);
    suspendAt(7, trainer.get(), logged);
    Toy.weights(resuming(trainer.get()), logged);
    assertThat(read).hasSize(3 * 37).isEqualTo(unbroken);
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void resumingAtAnEpochsEndRunsJustTheRest(boolean epochWasClosed) {
    if (epochWasClosed) {
      Toy.weights(resuming(Toy.classifier().epochs(1)), TRAIN);
    } else {
      suspendAt(4, Toy.classifier().epochs(2), TRAIN);
    }
    List<Long> steps = new ArrayList<>();
    Toy.weights(
        resuming(Toy.classifier().epochs(2))
            .listener(Toy.afterStep((training, step) -> steps.add(step.step()))),
        TRAIN);
    assertThat(steps).containsExactly(5L, 6L, 7L, 8L);
  }

  @Test
  void aRunGoesOnWithOtherRanksThoughOnlyRankZeroHasTheFiles() {
    Supplier<Trainer.Builder> trainer =
        () ->
            Toy.classifier()
                .model(AwkwardNetwork::new)
                .optimizer(Adagrad.builder().learningRate(0.05).initialAccumulator(0.1).build())
                .epochs(4);
    for (int ranks : new int[] {3, 2}) {
      assertThat(
              Ranks.failures(
                  ranks,
                  world ->
                      Toy.weights(
                          trainer
                              .get()
                              .communicator(world)
                              .checkpoints(
                                  Checkpoints.in(
                                          world.rank() == 0 ? folder : folder.resolve("elsewhere"))
                                      .resume(true))
                              .listener(
                                  world.rank() == 1
                                      ? suspendAt(15 - 3L * ranks)
                                      : new Listener() {}),
                          TRAIN)))
          .allSatisfy(
              thrown ->
                  assertThat(thrown)
                      .isInstanceOf(StoppedException.class)
                      .hasMessageContaining("after step " + (15 - 3 * ranks)));
    }
    Toy.assertClose(
        Toy.weights(resuming(trainer.get()), TRAIN), Toy.weights(trainer.get(), TRAIN), 1e-5);
    assertThat(folder.resolve("elsewhere")).doesNotExist();
  }

  @ParameterizedTest
  @ValueSource(
      strings = {"model.safetensors", "optimizer.safetensors", "checkpoint.json", "checksums.txt"})
  void aDamagedCheckpointFallsBackToTheOneBefore(String name) throws IOException {
    Map<String, String> unbroken =
        Toy.bits(Toy.weights(resuming(Toy.classifier().epochs(2)), TRAIN));
    Path file = CheckpointFolder.checkpointsIn(folder).get(1).resolve(name);
    Files.write(file, Arrays.copyOf(Files.readAllBytes(file), (int) Files.size(file) / 2));
    Path unfinished = Files.createDirectory(folder.resolve(".unfinished-step"));
    assertThat(Toy.bits(Toy.weights(resuming(Toy.classifier().epochs(2)), TRAIN)))
        .isEqualTo(unbroken);
    assertThat(String.join("\n", notices)).contains("is damaged (" + name, "resuming after step 4");
    assertThat(unfinished).doesNotExist();
  }

  @Test
  void checkpointsThatAreAllDamagedAreNotPassedOver() throws IOException {
    Toy.weights(resuming(Toy.classifier()), TRAIN);
    Files.delete(CheckpointFolder.checkpointsIn(folder).get(0).resolve("model.safetensors"));
    assertThatThrownBy(() -> Toy.weights(resuming(Toy.classifier()), TRAIN))
        .hasMessageContaining("every checkpoint");
  }

  @Test
  void aChangedRunIsRefusedByName() {
    Toy.weights(resuming(Toy.classifier().epochs(2)), TRAIN);
    BiConsumer<Runnable, String> refused =
        (run, message) ->
            assertThatThrownBy(run::run)
                .isInstanceOf(BadInputException.class)
                .hasMessageContaining(message);
    refused.accept(
        () -> Toy.weights(resuming(Toy.classifier().batchSize(5)), TRAIN),
        "batch_size is 5 now but 10 in the checkpoint");
    refused.accept(
        () ->
            Toy.weights(
                resuming(
                    Toy.classifier()
                        .model(
                            () -> Sequential.of(new Linear(4, 9), new ReLU(), new Linear(9, 2)))),
                TRAIN),
        "layer 1 is ReLU now but Tanh");
    refused.accept(
        () ->
            Toy.weights(
                resuming(Toy.classifier()),
                Toy.of(Tensor.ones(37, 4), Tensor.full(0, DType.INT64, 37))),
        "the training data is 37 rows with the fingerprint");
    refused.accept(
        () -> Toy.weights(resuming(Toy.classifier().epochs(1)), TRAIN), "more than the 1 epoch");
    refused.accept(
        () -> Toy.weights(Toy.classifier().checkpoints(Checkpoints.in(folder)), TRAIN),
        "holds checkpoints already");
    try (FolderLock held = FolderLock.claim(folder, Duration.ZERO)) {
      refused.accept(() -> Toy.weights(resuming(Toy.classifier()), TRAIN), "another job is using");
    }
  }

  @Test
  void theNewestAndTheBestAreKept() {
    Iterator<Double> losses = List.of(5.0, 1.0, 3.0, 4.0).iterator();
    outcome(
        Toy.classifier()
            .replicas(1)
            .epochs(4)
            .validation((replica, data) -> Map.of("loss", losses.next()))
            .checkpoints(Checkpoints.in(folder).everySteps(5).keep(2)));
    assertThat(saved()).containsExactly("step 8 epochs 2", "step 15 epochs 3", "step 16 epochs 4");
  }

  @Test
  void timeAndCallsFromAnyRankSaveToo() {
    Ranks.run(
        2,
        world ->
            Toy.weights(
                Toy.classifier()
                    .communicator(world)
                    .epochs(2)
                    .checkpoints(Checkpoints.in(folder).atEpochEnd(false).keep(9))
                    .listener(
                        Toy.afterStep(
                            (training, step) -> {
                              if (step.step() == 1 + 4L * world.rank()) {
                                training.checkpoint();
                              }
                            })),
                TRAIN));
    assertThat(saved()).containsExactly("step 1 epochs 0", "step 6 epochs 1", "step 8 epochs 2");
    Toy.weights(
        Toy.classifier()
            .epochs(3)
            .checkpoints(Checkpoints.in(folder).resume(true).every(Duration.ofMillis(1)).keep(9))
            .listener(Toy.afterStep((training, step) -> Daemons.pause(Duration.ofMillis(5)))),
        TRAIN);
    assertThat(saved()).contains("step 9 epochs 2");
  }

  @Test
  void aStopFileAndADeadlineSuspend() throws IOException {
    Path file = Files.createFile(folder.resolve("STOP"));
    Checkpoints checkpoints = Checkpoints.in(folder).resume(true);
    assertThatThrownBy(
            () -> Toy.weights(Toy.classifier().checkpoints(checkpoints.suspendOnFile(file)), TRAIN))
        .isInstanceOf(StoppedException.class)
        .hasMessageContaining("STOP");
    assertThat(file).doesNotExist();
    assertThatThrownBy(
            () ->
                Toy.weights(
                    Toy.classifier().checkpoints(checkpoints.suspendAt(Instant.EPOCH)), TRAIN))
        .hasMessageContaining("the deadline");
  }

  @Test
  void aValidationIsCutShortAndDoneAgain() {
    AtomicReference<Training> running = new AtomicReference<>();
    AtomicInteger batches = new AtomicInteger();
    Dataset slow =
        VALIDATION.map(
            batch -> {
              if (batches.incrementAndGet() == 2) {
                running.get().suspend();
              }
              return batch;
            });
    // A GPU would read ahead by default, and those batches would count too.
    Supplier<Trainer.Builder> trainer =
        () -> Toy.classifier().replicas(1).validationBatchSize(1).prefetch(0);
    assertThatThrownBy(
            () ->
                resuming(trainer.get())
                    .listener(Toy.afterStep((training, step) -> running.set(training)))
                    .build()
                    .fit(TRAIN, slow))
        .isInstanceOf(StoppedException.class);
    assertThat(batches).hasValue(2);
    assertThat(outcome(resuming(trainer.get()))).isEqualTo(outcome(trainer.get()));
  }

  /** Rank 0 has begun to save step 2, and has yet to copy the weights, when rank 1 fails. */
  @Test
  void weightsThatAreCopiedAfterAFailureAreNotPublished() {
    Phaser saving = new Phaser(2);
    CompletableFuture<Boolean> failed = new CompletableFuture<>();
    List<Throwable> thrown =
        Ranks.failures(
            2,
            world -> {
              Listener listener =
                  new Listener() {
                    private long step;

                    @Override
                    public void afterStep(Training training, Report report) {
                      step = report.step();
                      if (step == 2 && world.rank() == 1) {
                        saving.arriveAndAwaitAdvance();
                        throw new IllegalStateException("rank 1 broke");
                      }
                    }

                    @Override
                    public byte[] saveState() {
                      if (step == 2) {
                        world.group().detector().addAlarm(() -> failed.complete(true));
                        saving.arrive();
                        failed.join();
                        // A native call, such as a copy from a GPU, takes no notice of it either.
                        Thread.interrupted();
                      }
                      return new byte[0];
                    }
                  };
              Toy.weights(
                  Toy.classifier()
                      .replicas(1)
                      .communicator(world)
                      .listener(listener)
                      .checkpoints(Checkpoints.in(folder).everySteps(1)),
                  TRAIN);
            });
    assertThat(thrown).allSatisfy(each -> assertThat(each).hasMessageContaining("rank 1 broke"));
    assertThat(CheckpointFolder.checkpointsIn(folder)).hasSize(1);
  }

  @Test
  void eachCheckpointIsHandedOnOnceItIsWhole() {
    List<Boolean> whole = new CopyOnWriteArrayList<>();
    Checkpoints checkpoints =
        Checkpoints.in(folder)
            .afterEach(saved -> whole.add(Files.exists(saved.resolve("checksums.txt"))));
    Toy.weights(Toy.classifier().epochs(3).checkpoints(checkpoints), TRAIN);
    assertThat(whole).containsExactly(true, true, true);
  }

  @Test
  void resumingInsideAnEpochOnAnotherDivisionIsWarnedOf() {
    for (int first : new int[] {30, 10}) {
      Ranks.run(
          2,
          world ->
              Toy.weights(
                  Toy.classifier()
                      .communicator(world)
                      .listener(Toy.noticing(notices))
                      .listener(Toy.afterStep((training, step) -> training.stop()))
                      .checkpoints(Checkpoints.in(folder).resume(true)),
                  Datasets.partition(Toy.signs(world.rank() == 0 ? first : 40 - first))));
    }
    assertThat(notices)
        .anyMatch(notice -> notice.contains("had [30, 10] rows, and now have [10, 30]"));
  }

  @Test
  void aCheckpointIsNotPrunedUnderItsReader() {
    Trainer.Builder trainer =
        Toy.classifier().checkpoints(Checkpoints.in(folder).keep(1).resume(true));
    Toy.weights(trainer.epochs(1), TRAIN);
    Path first = CheckpointFolder.checkpointsIn(folder).get(0);
    assertThat(CheckpointFolder.reading(first, stored -> Toy.weights(trainer.epochs(3), TRAIN)))
        .isTrue();
    assertThat(CheckpointFolder.checkpointsIn(folder)).hasSize(2).contains(first);
    Toy.weights(trainer.epochs(4), TRAIN);
    assertThat(CheckpointFolder.reading(first, stored -> {})).isFalse();
  }
}
