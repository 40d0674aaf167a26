package dev.lockstep.cli;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.lockstep.internal.FolderLock;
import dev.lockstep.model.Model;
import dev.lockstep.tensor.Safetensors;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.Tensors;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class TrainCommandTest {
  private static final String ROWS =
      "SELECT [i % 3, i % 5, 1, i % 2]::UTINYINT[] AS image, i % 3 AS label FROM range(60) t(i)";
  private static final String JOB =
      """
      data:
        train: train.parquet
        label: label
        columns:
          image: {type: tensor, shape: [1, 2, 2], scale: 0.5}
      model:
        type: sequential
        layers: [flatten, {linear: 3}]
      train:
        epochs: 2
        batch_size: 16
      """;

  @TempDir Path folder;
  Path run;

  @BeforeEach
  void writeJob() {
    Command.parquet(folder.resolve("train.parquet"), ROWS);
    Command.write(folder.resolve("job.yaml"), JOB);
    run = folder.resolve("run");
  }

  private Command train(Object... flags) {
    return Command.run(
        Stream.concat(
                Stream.of("train", folder.resolve("job.yaml"), "--out", run), Arrays.stream(flags))
            .toArray());
  }

  @Test
  void aTableAndItsLabelTrainAsTheJobThatNamesOnlyThose() {
    Path job =
        Command.write(folder.resolve("bare.yaml"), "data: {train: train.parquet, label: label}");
    Path table = folder.resolve("train.parquet");
    Command.run("train", job, "--out", run, "--set=train.epochs=1").succeeded();
    Command.run(
            "train",
            table,
            "--label=label",
            "--out",
            folder.resolve("other"),
            "--set=train.epochs=1")
        .succeeded();
    assertThat(folder.resolve("other/model.safetensors"))
        .hasSameBinaryContentAs(run.resolve("model.safetensors"));
    Command.run("train", folder, "--label=label").refused("a table in one file");
    Command.run("train", job, "--label=label").refused("in place of a job");
    Command.run("train", table).refused("add --label");
  }

  @Test
  void flagsBeatTheFileAndTheHistorySaysWhatRan() throws IOException {
    train(
            "--replicas",
            3,
            "--set",
            "train.epochs=3",
            "--set",
            "data.validation=0.25",
            "--set",
            "metrics=[top_2, f1]")
        .succeeded();
    assertThat(Command.history(run)).hasSize(3);
    JsonNode last = Command.lastEpoch(run);
    assertThat(last.fieldNames())
        .toIterable()
        .containsExactly(
            "epoch",
            "step",
            "rows",
            "procs",
            "replicas",
            "seconds",
            "loss",
            "val_loss",
            "val_top_2",
            "val_f1");
    assertThat(
            Stream.of("epoch", "step", "rows", "procs", "replicas")
                .map(key -> last.get(key).asInt()))
        .containsExactly(3, 9, 45, 1, 3);
  }

  @Test
  void withoutEpochsATenthIsHeldOutAndTheBestWeightsAreKept() throws IOException {
    Command command = train("--set", "train.epochs=", "--set", "optimizer.lr=0").succeeded();
    assertThat(command.err())
        .contains(
            "54 training rows, 6 validation rows", "kept the best weights, from step 4 in epoch 1");
    assertThat(Command.history(run)).hasSizeLessThan(20);
  }

  @Test
  void everyLayerAndSettingOfAJobIsUsable() {
    Command.write(
        folder.resolve("job.yaml"),
        JOB.replace(
                "[flatten, {linear: 3}]",
                "[{conv2d: {channels: 4, kernel: 3, padding: 2}}, batch_norm, leaky_relu, {max_pool2d: 2}, {avg_pool2d: {kernel: 2, stride: 1}}, adaptive_avg_pool2d, flatten, layer_norm, {elu: 0.5}, dropout, {linear: {features: 3, bias: false}}]\n  freeze: [0]")
            + """
              accumulation: 2
              clip_norm: 1
              validate_every: 3
              early_stopping: {monitor: val_accuracy, patience: 9}
            loss: {type: cross_entropy, class_weights: [1, 2, 1]}
            optimizer: {type: rmsprop, momentum: 5e-1}
            schedule: [{type: warmup, length: 2}, cosine, plateau, {type: step, step_size: 1}]
            cluster: {strategy: mirrored, step_timeout: 2m}
            """);
    assertThat(train("--set", "data.validation=train.parquet").succeeded().err())
        .contains("step 3: val_loss");
    try (Model model = Model.load(run)) {
      assertThat(model.module().state().asMap())
          .containsKeys("1.running_var", "10.weight")
          .doesNotContainKey("10.bias");
    }
  }

  @Test
  void aFolderOfOddlyNamedFilesIsOneTableAndItsBlocksAreReusedUntilItChanges() throws IOException {
    Command.parquet(folder.resolve("parts/it's [1].bin"), ROWS);
    Command.parquet(
        folder.resolve("parts/two"),
        "SELECT label, image::DOUBLE[] AS image FROM (" + ROWS + ") LIMIT 5");
    Command.write(folder.resolve("parts/_SUCCESS"), "");
    assertThat(train("--set", "data.train=parts").succeeded().err())
        .contains("65 training rows")
        .doesNotContain("reusing");
    assertThat(train("--set", "data.train=parts", "--overwrite").succeeded().err())
        .contains("65 training rows (reusing staged blocks)");
    Command.parquet(folder.resolve("parts/two"), ROWS + " LIMIT 6");
    train("--set", "data.train=parts", "--overwrite").succeeded();
    assertThat(Command.history(run)).hasSize(2).allMatch(epoch -> epoch.get("rows").asInt() == 66);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          batch_size | batchsize | job.yaml:11: unknown key "train.batchsize". Did you mean "batch_size"?
          train.parquet | missing.parquet | job.yaml:2: data.train: there is no file
          train.parquet | job.yaml | job.yaml
          label: label | label: lab | train.parquet has no column "lab". Did you mean "label"?
          flatten, | relu, | model.layers end in the shape [1, 2, 3]
          flatten | {conv2d: {channels: 1, kernel: 3}} | model.layers.0 (conv2d) does not fit its input of shape [1, 2, 2]
          [1, 2, 2] | [1, 2, 3] | train.parquet: row 1, column "image": it has 4 values, but the shape [1, 2, 3] needs 6
          linear: 3 | linear: 2 | train.parquet: row 3, column "label": the label "2" is out of range
          """)
  void aBadJobIsRefusedBeforeTrainingAndLeavesNoRunFolder(String from, String to, String message) {
    Command.write(folder.resolve("job.yaml"), JOB.replace(from, to));
    train().refused(message);
    assertThat(run).doesNotExist();
  }

  @Test
  void badSettingsOnTheCommandLineAreNamedAsSuch() {
    train("--set", "optimizer.lr=-1").refused("--set optimizer.lr=-1", "lr must be 0 or more");
    train("--set", "optimizer.momentum=0.9").refused("unknown key \"optimizer.momentum\"");
    train("--set", "metrics=rmse").refused("does not fit a multiclass task");
    train("--replicas", 0).refused("--replicas must be at least 1");
    train("--replica", 2).refused("--replicas");
    Command.run("train", folder.resolve("absent.yaml")).refused("absent.yaml: no such file");
  }

  @Test
  void badRowsAndFilesAreNamed() throws IOException {
    Path data =
        Command.parquet(
            folder.resolve("train.parquet"), ROWS.replace("i % 3 AS", "if(i = 41, -1, i % 3) AS"));
    train().refused("row 42", "\"-1\" is out of range");
    Command.parquet(
        data, ROWS.replace("1, i % 2]::UTINYINT", "if(i = 6, 'nan'::FLOAT, 1), 0]::FLOAT"));
    train().refused("row 7", "\"image\"", "NaN");
    Files.write(data, Arrays.copyOf(Files.readAllBytes(data), 100));
    train().refused("train.parquet is not readable as Parquet");
  }

  @Test
  void firstWeightsThatDoNotFitNameTheFileAndTheShapes() {
    Safetensors.write(
        folder.resolve("start.safetensors"), Tensors.of("1.weight", Tensor.zeros(3, 5)));
    train("--set", "model.init=start.safetensors")
        .refused(
            "start.safetensors",
            "1.weight has the shape [3, 5] where the model has [3, 4]",
            "1.bias is missing");
  }

  @Test
  void aLossThatIsNotFiniteFailsTheRunOnceAndSavesNothing() {
    Command command =
        train(
            "--replicas",
            2,
            "--set",
            "optimizer={type: sgd, lr: 1e38}",
            "--set",
            "data.columns.image.scale=1e9");
    assertThat(command.status()).isEqualTo(1);
    assertThat(command.err())
        .containsOnlyOnce("not finite")
        .contains("lockstep: step 2: ")
        .doesNotContain("\tat ");
    assertThat(run.resolve("model.safetensors")).doesNotExist();
  }

  @Test
  void aModelIsNeverOverwrittenUnaskedAndAFolderServesOneJob() throws IOException {
    train().succeeded();
    byte[] first = Files.readAllBytes(run.resolve("model.safetensors"));
    train("--set", "train.seed=1").refused("already holds a model", "--overwrite");
    try (FolderLock held = FolderLock.claim(run, Duration.ZERO)) {
      train("--overwrite").refused("another job is using");
    }
    assertThat(run.resolve("model.safetensors")).hasBinaryContent(first);
    train("--set", "train.seed=1", "--overwrite").succeeded();
    assertThat(Files.readAllBytes(run.resolve("model.safetensors"))).isNotEqualTo(first);
  }
}
