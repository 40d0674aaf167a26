package dev.lockstep.services;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import dev.lockstep.BadInputException;
import dev.lockstep.StoppedException;
import dev.lockstep.cluster.internal.Variables;
import dev.lockstep.data.Batch;
import dev.lockstep.data.BatchPlan;
import dev.lockstep.data.BatchStream;
import dev.lockstep.data.Dataset;
import dev.lockstep.data.ImageFolder;
import dev.lockstep.internal.Daemons;
import dev.lockstep.internal.Token;
import dev.lockstep.nn.Flatten;
import dev.lockstep.nn.Linear;
import dev.lockstep.nn.Losses;
import dev.lockstep.nn.Sequential;
import dev.lockstep.services.internal.data.DataWorker;
import dev.lockstep.services.internal.data.Registry;
import dev.lockstep.services.internal.data.ServiceFile;
import dev.lockstep.services.programs.Ids;
import dev.lockstep.tensor.DType;
import dev.lockstep.train.Checkpoints;
import dev.lockstep.train.Fit;
import dev.lockstep.train.Listener;
import dev.lockstep.train.Report;
import dev.lockstep.train.Trainer;
import dev.lockstep.train.Training;
import java.awt.image.BufferedImage;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Collectors;
import java.util.stream.LongStream;
import javax.imageio.ImageIO;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** The registry and the workers are threads of this JVM. */
class DataServiceTest {
  private static final Variables LOOPBACK =
      new Variables(Map.of(Variables.ADVERTISE, "127.0.0.1", Variables.HEARTBEAT_TIMEOUT, "3s"));

  @TempDir Path folder;
  private Path file;
  private Registry registry;
  private final List<CompletableFuture<Boolean>> workers = new ArrayList<>();

  @BeforeEach
  void name() {
    file = folder.resolve("service.json");
  }

  @AfterEach
  void everyWorkerExits() {
    if (registry != null) {
      registry.close();
    }
    workers.forEach(Daemons::result);
  }

  private DataWorker addWorker() {
    DataWorker worker =
        new DataWorker(() -> ServiceFile.read(file), file, LOOPBACK, getClass().getClassLoader());
    workers.add(
        Daemons.supply(
            "worker",
            () -> {
              worker.run();
              return true;
            }));
    return worker;
  }

  private DataService start() {
    registry = new Registry(file, 2, true, 1, ServiceFile.Side.COMPUTE, Token.random(), LOOPBACK);
    addWorker();
    addWorker();
    return DataService.at(file).connect();
  }

  private static Trainer.Builder trainer(int inputs) {
    return Trainer.builder()
        .model(() -> Sequential.of(new Flatten(), new Linear(inputs, 2)))
        .loss(Losses.crossEntropy())
        .epochs(3)
        .batchSize(7)
        .seed(5);
  }

  private static float[] weights(Trainer.Builder trainer, Dataset data) {
    try (Fit fit = trainer.build().fit(data)) {
      return fit.model().module().state().get("1.weight").toFloatArray();
    }
  }

  private Map<String, Object> images(boolean augment) throws IOException {
    Random random = new Random(0);
    for (int i = 0; i < 24; i++) {
      BufferedImage image =
          new BufferedImage(
              10 + i % 3,
              9,
              i % 2 == 0 ? BufferedImage.TYPE_INT_RGB : BufferedImage.TYPE_BYTE_GRAY);
      image.setRGB(0, 0, image.getWidth(), 9, random.ints(120).toArray(), 0, image.getWidth());
      ImageIO.write(
          image,
          "png",
          Files.createDirectories(folder.resolve("images/" + (i % 2 == 0 ? "cat" : "dog")))
              .resolve(i + ".PNG")
              .toFile());
    }
    return Map.of(
        "folder", folder.resolve("images").toString(), "size", 6, "resize", 8, "augment", augment);
  }

  @Test
  void theServiceReachesTheWeightsOfThePipelineInProcessAlsoAcrossAResume() throws IOException {
    Map<String, Object> settings = images(true);
    float[] expected = weights(trainer(108).replicas(2), new ImageFolder().build(settings));
    assertThat(weights(trainer(108).replicas(1), new ImageFolder().build(settings)))
        .containsExactly(expected, within(1e-5f));
    assertThat(weights(trainer(108).replicas(2), new ImageFolder().build(images(false))))
        .isNotEqualTo(expected);
    try (DataService service = start()) {
      Trainer.Builder resuming =
          trainer(108)
              .replicas(2)
              .checkpoints(Checkpoints.in(folder.resolve("saved")).resume(true))
              .listener(
                  new Listener() {
                    @Override
                    public void afterStep(Training training, Report step) {
                      if (step.step() == 6) {
                        training.suspend();
                      }
                    }
                  });
      assertThatThrownBy(() -> weights(resuming, service.dataset(ImageFolder.class, settings)))
          .isInstanceOf(StoppedException.class);
      assertThat(weights(resuming, service.dataset(ImageFolder.class, settings)))
          .isEqualTo(expected);
    }
  }

  @Test
  void remoteFoldersAreMatchedByTheNamesOfTheirClasses() throws IOException {
    Map<String, Object> all = images(false);
    Path dogs = Files.createDirectory(folder.resolve("dogs"));
    Files.createSymbolicLink(dogs.resolve("dog"), folder.resolve("images/dog"));
    Map<String, Object> onlyDogs = Map.of("folder", dogs.toString(), "size", 6, "resize", 8);
    Trainer trainer = trainer(108).replicas(2).build();
    try (DataService service = start();
        Fit fit =
            trainer.fit(
                service.dataset(ImageFolder.class, all),
                service.dataset(
                    ImageFolder.class.getName(), onlyDogs, DataService.Reading.SHARED))) {
      assertThat(fit.model().classes()).containsExactly("cat", "dog");
      assertThat(fit.history().last().metric("val_loss"))
          .isCloseTo(
              trainer
                  .evaluate(fit.model(), new ImageFolder().build(all).slice(12, 24))
                  .metric("loss"),
              within(1e-5));
    }
  }

  @ParameterizedTest
  @EnumSource(DataService.Reading.class)
  void aTrainersReplicasUseEveryRowOnceAnEpochInEveryMode(DataService.Reading reading) {
    List<Long> seen = new CopyOnWriteArrayList<>();
    try (DataService service = start()) {
      Dataset ids =
          service
              .dataset(Ids.class.getName(), Map.of("rows", 50), reading)
              .map(
                  batch -> {
                    Arrays.stream(batch.labels().only().toLongArray()).forEach(seen::add);
                    return Batch.of(
                        batch.inputs().only(), batch.labels().only().gt(9).to(DType.INT64));
                  });
      weights(trainer(1).replicas(3), ids);
    }
    assertThat(seen.stream().collect(Collectors.groupingBy(id -> id, Collectors.counting())))
        .hasSize(50)
        .allSatisfy((id, count) -> assertThat(count).isEqualTo(3));
  }

  @Test
  void theFirstToComeIsServedButTurnsAreStrict() {
    BatchPlan plan = BatchPlan.inOrder(5, 2);
    try (DataService service = start()) {
      Dataset shared =
          service.dataset(Ids.class.getName(), Map.of("rows", 5), DataService.Reading.SHARED);
      assertThat(Ids.read(BatchStream.of(shared, plan, 1, 1, 2))).hasSize(5);
      assertThat(Ids.read(BatchStream.of(shared, plan, 1, 0, 2))).isEmpty();

      Dataset turns =
          service.dataset(Ids.class.getName(), Map.of("rows", 5), DataService.Reading.ROUND_ROBIN);
      CompletableFuture<List<List<Long>>> second =
          Daemons.supply("second", () -> Ids.read(BatchStream.of(turns, plan, 1, 1, 2)));
      assertThat(Daemons.endsWithin(second, Duration.ofMillis(600))).isFalse();
      assertThat(Ids.read(BatchStream.of(turns, plan, 1, 0, 2))).hasToString("[[0], [2], [4]]");
      assertThat(Daemons.result(second)).hasToString("[[1], [3]]");
    }
  }

  @Test
  void aTrainerWaitsOutAStaleFileAndOutlivesItsOnlyWorker() throws IOException {
    String stale;
    try (Registry gone =
        new Registry(file, 1, true, 1, ServiceFile.Side.COMPUTE, Token.random(), LOOPBACK)) {
      stale = Files.readString(file);
      assertThat(PosixFilePermissions.toString(Files.getPosixFilePermissions(file)))
          .isEqualTo("rw-------");
    }
    assertThatThrownBy(() -> DataService.at(file).startTimeout(Duration.ZERO).connect())
        .hasMessageContaining("no data service has written");
    Files.writeString(file, stale);
    assertThatThrownBy(() -> DataService.at(file).startTimeout(Duration.ZERO).connect())
        .hasMessageContaining("stale");
    CompletableFuture<DataService> early =
        Daemons.supply("trainer", () -> DataService.at(file).connect());
    registry = new Registry(file, 1, true, 1, ServiceFile.Side.TRAINING, Token.random(), LOOPBACK);
    DataWorker first = addWorker();
    try (DataService service = Daemons.result(early)) {
      BatchStream stream =
          BatchStream.of(
              service.dataset(Ids.class, Map.of("rows", 100)), BatchPlan.inOrder(100, 1), 1);
      stream.next();
      first.leave();
      workers.forEach(Daemons::result);
      addWorker();
      assertThat(Ids.read(stream)).isEqualTo(LongStream.range(1, 100).mapToObj(List::of).toList());
    }
  }

  @Test
  void badInputIsNamed() throws IOException {
    try (DataService service = start()) {
      Dataset bad = service.dataset(Ids.class, Map.of("rows", 50, "bad_row", 17));
      assertThatThrownBy(() -> Ids.read(BatchStream.of(bad, BatchPlan.inOrder(50, 10), 1)))
          .hasMessageContainingAll("the data worker at 127.0.0.1:", "row 17", "planted");
      assertThatThrownBy(
              () -> service.dataset("java.lang.Thread", Map.of(), DataService.Reading.SLICES))
          .hasMessageContaining("is no Pipeline.Factory");
      assertThatThrownBy(() -> service.dataset("a.B", Map.of(), DataService.Reading.SLICES))
          .hasMessageContaining("--class-path");
    }
    assertThatThrownBy(
            () ->
                new Registry(file, 1, true, 1, ServiceFile.Side.COMPUTE, Token.random(), LOOPBACK))
        .hasMessageContaining("is running");
    Path other = folder.resolve("other.json");
    Files.writeString(other, Files.readString(file).replace("\"key\" : \"", "\"key\" : \"x"));
    assertThatThrownBy(() -> DataService.at(other).connect())
        .isInstanceOf(BadInputException.class)
        .hasMessageContaining("refused the key");
    Files.writeString(
        other, Files.readString(file).replace("\"dispatchers\" : 1", "\"dispatchers\" : 3"));
    assertThatThrownBy(() -> DataService.at(other).connect())
        .hasMessageContainingAll("3 dispatchers", "1 rank");
    for (String damaged : List.of("{\"dispatchers\": 1", "{}", "")) {
      Files.writeString(other, damaged);
      assertThatThrownBy(() -> DataService.at(other).connect())
          .isInstanceOf(BadInputException.class)
          .hasMessageContaining("other.json is damaged");
    }
  }

  @Test
  void aDeadDispatcherIsNamed() {
    try (DataService service = start()) {
      Dataset ids = service.dataset(Ids.class, Map.of("rows", 50));
      assertThat(DataService.stop(file)).isTrue();
      registry.close();
      assertThatThrownBy(
              () -> Ids.read(BatchStream.of(ids, BatchPlan.inOrder(50, 10), Long.MAX_VALUE)))
          .hasMessageContainingAll("dispatcher 0 at 127.0.0.1:", "does not answer");
    }
  }
}
