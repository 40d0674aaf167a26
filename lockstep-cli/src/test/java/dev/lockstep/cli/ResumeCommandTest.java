package dev.lockstep.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import com.fasterxml.jackson.databind.JsonNode;
import dev.lockstep.internal.Json;
import dev.lockstep.tensor.Safetensors;
import dev.lockstep.tensor.Tensors;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Checkpoints and launch flags, as far as one process can show them. */
class ResumeCommandTest {
  /**
   * Written by the first version with this format. Never write it again: later builds must read it
   * as it is.
   */
  private static final Path FORMAT_1 = Path.of("src/test/resources/format-1");

  @TempDir Path folder;
  Path run;

  @BeforeEach
  void copyJob() throws IOException {
    Command.copy(FORMAT_1, folder);
    run = folder.resolve("new");
  }

  private Command train(Object... flags) {
    return Command.run(
        Stream.concat(
                Stream.of("train", folder.resolve("job.yaml"), "--out", run), Arrays.stream(flags))
            .toArray());
  }

  private static void assertSameWeights(Path run, Path expected) {
    Tensors found = Safetensors.read(run.resolve("model.safetensors"));
    Safetensors.read(expected.resolve("model.safetensors"))
        .asMap()
        .forEach(
            (name, tensor) ->
                assertThat(found.get(name).toFloatArray())
                    .containsExactly(tensor.toFloatArray(), within(1e-4f)));
  }

  @Test
  void aModelOfFormatOneScoresAsItDid() throws IOException {
    JsonNode scores =
        Json.parse(
            Command.run("evaluate", folder.resolve("run"), folder.resolve("test.csv"), "--json")
                .succeeded()
                .out());
    double best =
        Command.history(folder.resolve("run")).stream()
            .mapToDouble(epoch -> epoch.path("val_loss").asDouble())
            .min()
            .orElseThrow();
    assertThat(scores.path("loss").asDouble()).isCloseTo(best, within(1e-5));
  }

  @Test
  void aCheckpointOfFormatOneLeadsToTheModelThatItDid() throws IOException {
    assertThat(
            train("--resume", "--checkpoint-dir", folder.resolve("checkpoints")).succeeded().err())
        .contains("resuming after step 10");
    assertSameWeights(run, folder.resolve("run"));
    assertThat(Command.history(run).get(0))
        .isEqualTo(Command.history(folder.resolve("run")).get(0));
    assertThat(Command.lastEpoch(run).path("loss").asDouble())
        .isCloseTo(Command.lastEpoch(folder.resolve("run")).path("loss").asDouble(), within(1e-4));
  }

  @Test
  void aCheckpointThatServersWroteInFormatOneLeadsToTheSameModel() throws IOException {
    Command.copy(Path.of("src/test/resources/format-1-shards"), folder.resolve("shards"));
    assertThat(train("--resume", "--checkpoint-dir", folder.resolve("shards")).succeeded().err())
        .contains("resuming after step 8");
    assertSameWeights(run, folder.resolve("run"));
  }

  @ParameterizedTest
  @ValueSource(strings = {"format-1-rules", "format-2", "format-2-ensemble"})
  void aCheckpointGoesOnByTheRulesOfFittingThatItBeganWith(String fixture) throws IOException {
    folder = folder.resolve(fixture);
    Command.copy(FORMAT_1.resolveSibling(fixture), folder);
    // The second start finds the encoders in the checkpoint that the first has written.
    for (int epochs : new int[] {3, 4}) {
      assertThat(
              train(
                      "--resume",
                      "--checkpoint-dir",
                      folder.resolve("checkpoints"),
                      "--set=train.epochs=" + epochs)
                  .succeeded()
                  .err())
          .contains("resuming after step " + 3 * (epochs - 1));
    }
    assertSameWeights(run, folder.resolve("run"));
    assertThat(Json.parse(Files.readString(run.resolve("model.json"))).path("columns"))
        .isEqualTo(Json.parse(Files.readString(folder.resolve("run/model.json"))).path("columns"));
  }

  @ParameterizedTest
  @CsvSource({
    "format-1-rules, february.csv",
    "format-2, train.csv",
    "format-2-ensemble, train.csv"
  })
  void aModelPredictsAsItDid(String fixture, String table) {
    Path saved = FORMAT_1.resolveSibling(fixture);
    Path out = folder.resolve("answers.csv");
    Command.run("predict", saved.resolve("run"), saved.resolve(table), "--out", out).succeeded();
    assertThat(Command.probabilities(out))
        .containsExactly(Command.probabilities(saved.resolve("answers.csv")), within(1e-5));
  }

  @Test
  void resumingStartsAfreshAndMayRaiseTheEpochs() throws IOException {
    assertThat(train("--resume", "--set", "train.epochs=1").succeeded().err())
        .contains("starts afresh");
    assertThat(train("--resume").succeeded().err())
        .contains("resuming after step 4", "epoch 2/4")
        .doesNotContain("epoch 1/");
    assertThat(Command.history(run)).hasSize(4);
    Path resumed = run;
    run = folder.resolve("unbroken");
    train().succeeded();
    assertThat(resumed.resolve("model.safetensors"))
        .hasSameBinaryContentAs(run.resolve("model.safetensors"));
  }

  @Test
  void aChangedJobIsRefusedAndNothingIsLost() throws IOException {
    train().succeeded();
    train("--resume", "--set", "train.batch_size=8")
        .refused("batch_size is 8 now but 16 in the checkpoint");
    train("--resume", "--set", "model.hidden=[5]").refused("model.hidden is [5] now but [6]");
    Files.writeString(
        folder.resolve("train.csv"),
        Files.readString(folder.resolve("train.csv")).replaceFirst("yes", "no"));
    train("--resume").refused("the training data is");
    assertThat(Command.history(run)).hasSize(4);
  }

  @Test
  void aStoppedRunIsResumedOrOverwrittenOnlyOnRequest() {
    Command stopped = train("--deadline", "2001-01-01T00:00", "--overwrite");
    assertThat(stopped.status()).isEqualTo(75);
    assertThat(stopped.err()).contains("by the deadline").endsWith("--out " + run + " --resume\n");
    train().refused("--resume", "--overwrite");
    assertThat(train("--overwrite", "--set", "train.batch_size=8").succeeded().err())
        .doesNotContain("resuming");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "--procs=0 | --procs",
        "--procs=5000 | the limit is 4096",
        "--hosts=-oProxyCommand=x | is not a host",
        "--hosts=localhost:2 --procs=3 | only 2 slots",
        "--hostfile=missing | cannot read missing",
        "--procs=2 --launcher=rsh | ssh or mpi",
        "--procs=2 --min-procs=3 | at most 2",
        "--procs=2 --set=cluster.strategy=mirrored | mirrored",
        "--procs=2 --env=LOCKSTEP_NO_SUCH_THING | not set here",
        "--coordinator=localhost | HOST:PORT",
        "--start-timeout=soon | not a duration",
        "--deadline=Tuesday | --deadline",
        "--max-restarts=1 --set=checkpoint.enabled=false | needs checkpoints",
        "--resume --set=checkpoint.enabled=false | needs checkpoints",
        "--set=checkpoint.every=0s | checkpoint.every",
        "--set=cluster.compression=fp8 | fp16"
      })
  void badFlagsAreRefusedBeforeAnythingStarts(String flags, String message) {
    train((Object[]) flags.split(" ", -1)).refused(message);
    assertThat(run).doesNotExist();
  }

  @Test
  void aMainClassThatIsNotThereIsNamed() {
    Command.run("run", "--procs=2", "com.acme.Missing").refused("com.acme.Missing");
    Command.run("run", "--class-path=missing.jar", "Main").refused("missing.jar");
  }
}
