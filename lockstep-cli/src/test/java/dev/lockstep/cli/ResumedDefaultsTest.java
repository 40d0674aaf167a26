package dev.lockstep.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import com.fasterxml.jackson.databind.JsonNode;
import dev.lockstep.internal.Daemons;
import dev.lockstep.internal.Json;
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

/** A resumed run goes on with the defaults that it began with. */
class ResumedDefaultsTest {
  /** It learns too slowly to stop early, and so reaches the most epochs that a job gets unasked. */
  private static final String JOB =
      """
      data: {train: t.csv, label: y}
      model: {members: 2, hidden: [2], dropout: 0}
      optimizer: {lr: 0.001}
      train: {tensorboard: false}
      checkpoint: {at_epoch_end: false, every_steps: 100}
      cluster: {replicas: 1}
      """;

  @TempDir Path folder;
  private TableRuns runs;

  @BeforeEach
  void start() {
    runs = new TableRuns(folder, JOB);
    runs.table("t.csv", "x,y", IntStream.range(0, 30), i -> i % 10 + "," + (i % 10 + 0.5));
  }

  private void assertGoesOnValidating(Command resumed, int epoch) throws IOException {
    assertThat(resumed.succeeded().err())
        .contains("resuming after step")
        .doesNotContain("epoch 1/");
    JsonNode last = Command.lastEpoch(folder.resolve("run"));
    assertThat(last.get("epoch").asInt()).isEqualTo(epoch);
    assertThat(last.has("val_loss")).isTrue();
  }

  @ParameterizedTest
  @ValueSource(strings = {"model={hidden: [2]}", "data.validation=t.csv", "train.folds=2"})
  void aJobThatNamedNoEpochsGoesOnWithMore(String setting) throws IOException {
    runs.train("run", setting).succeeded();
    int epochs = Command.lastEpoch(folder.resolve("run")).get("epoch").asInt();
    for (int more = epochs + 1; more <= epochs + 2; more++) {
      assertGoesOnValidating(runs.resume("run", setting, "train.epochs=" + more), more);
    }
  }

  @Test
  void aRankThatCannotSeeTheCheckpointsKeepsTheHoldOutToo() throws IOException {
    runs.train("run").succeeded();
    int more = Command.lastEpoch(folder.resolve("run")).get("epoch").asInt() + 1;
    String hosts = "--worker_hosts=127.0.0.1:" + Ports.free() + ",127.0.0.1:" + Ports.free();
    List<Command> ranks =
        IntStream.range(0, 2)
            .mapToObj(
                rank ->
                    Daemons.supply(
                        "rank",
                        () ->
                            Command.run(
                                "train",
                                folder.resolve("job.yaml"),
                                "--out=" + folder.resolve("run"),
                                "--checkpoint-dir="
                                    + folder.resolve(rank == 0 ? "run/checkpoints" : "elsewhere"),
                                "--resume",
                                "--set=train.epochs=" + more,
                                hosts,
                                "--job_name=worker",
                                "--task_index=" + rank)))
            .toList()
            .stream()
            .map(Daemons::result)
            .toList();
    ranks.get(1).succeeded();
    assertGoesOnValidating(ranks.get(0), more);
  }

  @Test
  void aCheckpointOfFormatOneThatNamedNoModelGoesOnAsAPerceptron() throws IOException {
    Path old = folder.resolve("old");
    Command.copy(Path.of("src/test/resources/format-1-default"), old);
    Command.copy(old.resolve("checkpoints"), old.resolve("run/checkpoints"));
    runs = new TableRuns(old, Files.readString(old.resolve("job.yaml")));
    // The second start finds a checkpoint of the newer format.
    assertThat(runs.resume("run", "train.epochs=2").succeeded().err()).contains("after step 2");
    assertThat(runs.resume("run").succeeded().err()).contains("after step 4");

    JsonNode description = Json.parse(Files.readString(old.resolve("run/model.json")));
    assertThat(description.at("/architecture/type").asText()).isEqualTo("mlp");
    assertThat(runs.predictions("run", old.resolve("train.csv"), "probability"))
        .containsExactly(Command.probabilities(old.resolve("answers.csv")), within(1e-5));
  }
}
