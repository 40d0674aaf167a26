package dev.lockstep.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import com.fasterxml.jackson.databind.JsonNode;
import dev.lockstep.internal.Disk;
import dev.lockstep.internal.Json;
import dev.lockstep.model.Model;
import dev.lockstep.train.internal.checkpoint.CheckpointFolder;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Random;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Cross-validation, and the model that it saves. */
class FoldsTest {
  @TempDir Path folder;

  /** {@code noise} is a label that only a model which has seen the row can know. */
  private Path table() {
    Random random = new Random(0);
    StringBuilder text = new StringBuilder("a,b,c,shop,y,noise\n");
    for (int row = 0; row < 120; row++) {
      double a = random.nextGaussian();
      text.append(a + "," + random.nextGaussian() + "," + random.nextGaussian() + ",s" + row % 6);
      text.append("," + (a + random.nextGaussian() > 0 ? 1 : 0) + "," + random.nextInt(2) + "\n");
    }
    Path file = folder.resolve("t.csv");
    return Files.exists(file) ? file : Command.write(file, text.toString());
  }

  private Command train(String run, Object... more) {
    Path job =
        Command.write(
            folder.resolve("job.yaml"),
            """
            data: {train: '%s', label: y}
            model: {type: mlp, hidden: [8]}
            optimizer: {lr: 0.02}
            train: {folds: 3, epochs: 2, batch_size: 40}
            """
                .formatted(table()));
    Stream<Object> usual = Stream.of("train", job, "--out", folder.resolve(run), "--replicas", 1);
    return Command.run(Stream.concat(usual, Stream.of(more)).toArray());
  }

  private JsonNode json(String file) throws IOException {
    return Json.parse(Files.readString(folder.resolve(file)));
  }

  private double[] predict(String run) {
    Path out = folder.resolve(run + ".csv");
    Command.run("predict", folder.resolve(run), table(), "--out", out).succeeded();
    return Command.probabilities(out);
  }

  @Test
  void theModelAnswersWithTheMeanOfItsFoldsAndTheScoresAreTheirs() throws IOException {
    assertThat(train("run").succeeded().err()).contains("mean of 3 folds: val_loss");
    double[] mean = new double[120];
    for (int fold = 1; fold <= 3; fold++) {
      Path last =
          folder.resolve("run/checkpoints/fold-" + fold + "/step-000000000004-epochs-000002");
      train("fold" + fold, "--set=train.folds=", "--set=optimizer.lr=0", "--set=model.init=" + last)
          .succeeded();
      double[] own = predict("fold" + fold);
      Arrays.setAll(mean, row -> mean[row] + own[row] / 3);
    }
    assertThat(predict("run")).containsExactly(mean, within(1e-6));
    try (Model model = Model.load(folder.resolve("run"))) {
      String[] first = Files.readAllLines(table()).get(1).split(",", -1);
      Map<String, String> row =
          Map.of("a", first[0], "b", first[1], "c", first[2], "shop", first[3], "noise", first[5]);
      assertThat(model.predict(row).probability()).isCloseTo(mean[0], within(1e-6));
    }

    double[] auc =
        Command.history(folder.resolve("run")).stream()
            .filter(line -> line.path("epoch").asInt() == 2)
            .mapToDouble(line -> line.path("val_auc").asDouble())
            .toArray();
    double average = Arrays.stream(auc).sum() / 3;
    double variance = Arrays.stream(auc).map(each -> Math.pow(each - average, 2)).sum() / 2;
    JsonNode scores = json("run/folds.json");
    assertThat(scores.at("/folds/2/val_auc").asDouble()).isEqualTo(auc[2]);
    assertThat(scores.at("/mean/val_auc").asDouble()).isCloseTo(average, within(1e-12));
    assertThat(scores.at("/std/val_auc").asDouble()).isCloseTo(Math.sqrt(variance), within(1e-12));
    train("more", "--set=model.init=" + folder.resolve("run")).refused("model.init", "train.folds");
  }

  @Test
  void theDefaultModelIsSizedForTheRowsOfOneFoldAndPredicts() throws IOException {
    train(
            "run",
            "--set=model={type: ensemble, members: 2, hidden: [8]}",
            "--set=train={folds: 2, batch_size: 30, early_stopping: {patience: 1}}")
        .succeeded();
    JsonNode job = json("run/model.json").path("job");
    // A fold trains on 60 rows, which is 2 steps.
    assertThat(job.at("/schedule/length").asInt()).isEqualTo(2 * job.at("/train/epochs").asInt());
    assertThat(Arrays.stream(predict("run")).distinct().count()).isGreaterThan(100);
    assertThat(folder.resolve("run/report.html"))
        .content()
        .contains("Learning curves of the last fold");
  }

  @Test
  void aResumedRunTrainsOnlyWhatWasLeft() throws IOException {
    train("whole").succeeded();
    Command.copy(folder.resolve("whole/checkpoints"), folder.resolve("cut/checkpoints"));
    Disk.deleteFolder(folder.resolve("cut/checkpoints/fold-3"));
    Disk.deleteFolder(folder.resolve("cut/checkpoints/fold-2/step-000000000004-epochs-000002"));
    train("cut").refused("--resume");
    train("cut", "--resume", "--set=train.folds=4").refused("train.folds");

    assertThat(train("cut", "--resume").succeeded().err()).containsOnlyOnce("epoch 1/2");
    for (String file : List.of("model.safetensors", "folds.json")) {
      assertThat(folder.resolve("cut/" + file))
          .hasSameBinaryContentAs(folder.resolve("whole/" + file));
    }
    assertThat(
            Command.history(folder.resolve("cut")).stream().map(line -> line.path("fold").asInt()))
        .containsExactly(1, 1, 2, 2, 3, 3);

    train("cut", "--overwrite", "--set=train.folds=").succeeded();
    assertThat(folder.resolve("cut/folds.json")).doesNotExist();
    assertThat(CheckpointFolder.checkpointsUnder(folder.resolve("cut/checkpoints"))).hasSize(2);
  }

  @Test
  void theReportIsOfAnswersOutOfFold() throws IOException {
    train(
            "run",
            "--set=data.label=noise",
            "--set=model.hidden=[64, 64]",
            "--set=train={folds: 3, epochs: 1, steps_per_epoch: 120, batch_size: 80}")
        .succeeded();
    Command seen = Command.run("evaluate", folder.resolve("run"), table(), "--json").succeeded();
    assertThat(Json.parse(seen.out()).path("accuracy").asDouble()).isGreaterThan(0.9);

    double unseen = json("run/folds.json").at("/mean/val_accuracy").asDouble();
    assertThat(unseen).isLessThan(0.65);
    assertThat(folder.resolve("run/report.html"))
        .content()
        .contains(
            "On all 120 validation rows",
            String.format(Locale.ROOT, "right on %.0f", Math.floor(100 * unseen + 1e-9)));
  }

  @Test
  void eachOfSeveralLabelsIsAveragedOverFoldsOfGroups() throws IOException {
    train(
            "run",
            "--set=model=",
            "--set=data.label=[y, a]",
            "--set=data.split.group=shop",
            "--set=train.folds=4")
        .succeeded();
    assertThat(json("run/folds.json").findValuesAsText("validation_rows"))
        .containsExactly("40", "40", "20", "20");
    assertThat(Command.run("evaluate", folder.resolve("run"), table()).succeeded().out())
        .contains("y_auc", "a_rmse");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          --set=train.folds=1             | train.folds must be at least 2
          --set=data.validation=t.csv     | data.validation does not go with train.folds
          --set=data.validation=0.2       | data.validation does not go with train.folds
          --set=data.split.time=a         | by time does not go with train.folds
          --set=data.split.group=noise    | has 2 groups, so some of the 3 folds would be empty
          --ps=1                          | train.folds does not go with parameter servers
          --evaluator                     | train.folds
          """)
  void whatCannotBeCrossValidatedIsRefused(String flag, String cause) {
    train("run", flag).refused(cause);
  }
}
