package dev.lockstep.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;

import com.fasterxml.jackson.databind.JsonNode;
import dev.lockstep.internal.Json;
import dev.lockstep.model.internal.networks.Workload;
import dev.lockstep.train.internal.checkpoint.CheckpointFolder;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The ensemble, with its dropout and its average of weights, in jobs that name no type. */
class DefaultModelTest {
  private static final String HEADER = "x,kind,tags,y";

  /** Adam would magnify the rounding of a gradient that is nearly 0. */
  private static final String JOB =
      """
      data: {train: t.csv, label: y}
      model: {members: 3, hidden: [8, 8]}
      optimizer: {eps: 1e-3}
      train: {epochs: 2, tensorboard: false}
      cluster: {replicas: 1}
      """;

  @TempDir Path folder;
  private TableRuns runs;
  private Path table;

  private static String cells(int i) {
    return (i % 13 == 0 ? "" : i * 37 % 41 / 4.0)
        + ",c"
        + i % 3
        + ","
        + List.of("a|b", "c", "b").get(i / 2 % 3)
        + ","
        + (i * 37 % 41 + i % 3 * 9 > 28 ? 1 : 0);
  }

  /** The last batch has one row, so some workers get none. */
  @BeforeEach
  void start() {
    runs = new TableRuns(folder, JOB);
    table = runs.table("t.csv", HEADER, IntStream.range(0, 65), DefaultModelTest::cells);
  }

  private JsonNode architecture(String run) throws IOException {
    return Json.parse(Files.readString(folder.resolve(run + "/model.json"))).get("architecture");
  }

  private Path oldestCheckpoint(String run) {
    return CheckpointFolder.checkpointsIn(folder.resolve(run + "/checkpoints")).get(0);
  }

  private void assertAlike(String run, String oracle) {
    assertArrayEquals(runs.parameters(oracle), runs.parameters(run), 1e-5, run);
  }

  private void assertSameBytes(String run, String oracle) {
    assertThat(folder.resolve(run + "/model.safetensors"))
        .hasSameBinaryContentAs(folder.resolve(oracle + "/model.safetensors"));
  }

  @Test
  void everyLayoutDropsTheSameUnitsAndSoReachesOneWorkersModel() throws IOException {
    runs.train("one").succeeded();
    assertThat(architecture("one").path("dropout").asDouble()).isPositive();
    runs.train("three", "cluster.replicas=3").succeeded();
    assertAlike("three", "one");
    runs.train("accumulated", "cluster.replicas=3", "train.accumulation=2").succeeded();
    assertAlike("accumulated", "one");
    ServersTest.tasks(3, 2, "train", folder.resolve("job.yaml"), "--out", folder.resolve("served"))
        .forEach(Command::succeeded);
    assertAlike("served", "one");
  }

  @Test
  void itTrainsOnAsynchronousServers() throws IOException {
    Path job = Command.write(folder.resolve("job.yaml"), JOB);
    Path run = folder.resolve("run");
    ServersTest.tasks(2, 1, "train", job, "--out", run, "--set=cluster.strategy=ps")
        .forEach(Command::succeeded);
    assertThat(Command.history(run)).hasSize(2);
  }

  @Test
  void aRunThatIsResumedWithinAnEpochEndsInTheSameBytes() throws IOException {
    runs.train("whole", "checkpoint={every_steps: 2, keep: 9}").succeeded();
    Path first = oldestCheckpoint("whole");
    Command.copy(first, folder.resolve("resumed/checkpoints").resolve(first.getFileName()));
    assertThat(runs.resume("resumed").succeeded().err()).contains("resuming after step 2");
    assertSameBytes("resumed", "whole");
  }

  @Test
  void aWeightOfTwoIsTheRowGivenTwice() {
    runs.table("w.csv", "w," + HEADER, IntStream.range(0, 65), i -> 1 + i % 2 + "," + cells(i));
    IntStream twice = IntStream.range(0, 65).flatMap(i -> IntStream.of(i, i).limit(1 + i % 2));
    runs.table("twice.csv", HEADER, twice, DefaultModelTest::cells);
    runs.train("first").succeeded();
    String full = "train.batch_size=100";
    runs.train("weighted", full, "model.init=first", "data.train=w.csv", "data.weight=w")
        .succeeded();
    runs.train("twice", full, "model.init=first", "data.train=twice.csv").succeeded();
    assertAlike("weighted", "twice");
    assertThat(runs.parameters("twice")).isNotEqualTo(runs.parameters("first"));
  }

  @Test
  void inBfloat16ItLearnsNearlyTheSame() {
    runs.train("full").succeeded();
    runs.train("half", "train.precision=bf16").succeeded();
    assertArrayEquals(runs.parameters("full"), runs.parameters("half"), 0.01);
    assertThat(runs.parameters("half")).isNotEqualTo(runs.parameters("full"));
  }

  @Test
  void aModelOrItsCheckpointLendsItsSizesAndItsTablesGrow() throws IOException {
    // Its dropout follows from its table, and its other sizes from its job.
    runs.train("first", "checkpoint.keep=1").succeeded();
    Path checkpoint = oldestCheckpoint("first");
    runs.table("later.csv", HEADER, IntStream.range(0, 65), i -> cells(i).replace("c2", "new"));
    double[] before = runs.predictions("first", folder.resolve("later.csv"), "probability");
    for (Path from : List.of(folder.resolve("first"), checkpoint)) {
      String run = "from-" + from.getFileName();
      Command later =
          runs.train(
              run, "model={init: " + from + "}", "data.train=later.csv", "optimizer.lr=1e-9");
      assertThat(later.succeeded().err()).contains("\"kind\" kept 3 values and added 1 new value");
      assertThat(architecture(run)).isEqualTo(architecture("first"));
      assertArrayEquals(
          before, runs.predictions(run, folder.resolve("later.csv"), "probability"), 1e-5);
    }
  }

  @Test
  void anotherTypeThatTakesOverItsColumnsGetsPlainNumbers() {
    runs.train("first", "model.embedding_dim=2").succeeded();
    runs.train("mlp", "model={type: mlp, embedding_dim: 6, init: {from: first, partial: true}}")
        .succeeded();
    assertThat(folder.resolve("first/model.json")).content().contains("\"bins\"");
    assertThat(folder.resolve("mlp/model.json")).content().doesNotContain("\"bins\"");
  }

  @Test
  void aWidthWithNoTypeMeansThePerceptronWithItsOwnDefaults() {
    runs.train("implied", "model={hidden: [4]}", "optimizer=").succeeded();
    runs.train(
            "spelt",
            "model={type: mlp, hidden: [4], embedding_dim: 16, dropout: 0}",
            "optimizer={type: adam, lr: 0.001, weight_decay: 0}",
            "train={epochs: 2, batch_size: 256}")
        .succeeded();
    assertSameBytes("implied", "spelt");
  }

  @ParameterizedTest
  @ValueSource(strings = {"{members: 1, hidden: [2]}", "{type: mlp, hidden: [2]}"})
  void whereAnEpochIsAFewStepsEarlyStoppingWaitsLonger(String model) throws IOException {
    // No epoch after the first counts as better.
    runs.train("run", "model=" + model, "train={early_stopping: {min_delta: 10}}").succeeded();
    assertThat(Command.history(folder.resolve("run")).size() - 1)
        .isBetween(2 * Workload.USUAL_PATIENCE, 50);
  }

  @Test
  void theDraftOfInitTrainsToTheModelOfTheBareJob() throws IOException {
    String[] brief = {"train.epochs=1", "cluster.replicas=1"};
    String draft = Command.run("init", table, "--label", "y").succeeded().out();
    new TableRuns(folder, draft).train("drafted", brief).succeeded();
    new TableRuns(folder, "data: {train: t.csv, label: y}").train("bare", brief).succeeded();
    assertThat(architecture("bare").path("type").asText()).isEqualTo("ensemble");
    assertSameBytes("drafted", "bare");
  }
}
