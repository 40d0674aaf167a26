package dev.lockstep.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import ai.onnxruntime.OrtException;
import dev.lockstep.internal.Json;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.function.IntToDoubleFunction;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class MixtureOfExpertsTest {
  private static final String JOB =
      """
      data: {train: t.csv, label: [click, grade, price], validation: 0.2}
      model: {type: mmoe, experts: 3, hidden: [8], tower: [4], embedding_dim: 2}
      optimizer: {type: adam, lr: 0.03, eps: 1e-4}
      train: {epochs: 2, batch_size: 20, tensorboard: false}
      cluster: {replicas: 1}
      """;
  private static final String HEADER = "x,kind,w,click,grade,price";
  private static final int ROWS = 200;

  @TempDir Path folder;
  private TableRuns runs;
  private Path table;

  @BeforeEach
  void start() {
    runs = new TableRuns(folder, JOB);
    table = runs.table("t.csv", HEADER, IntStream.range(0, ROWS), MixtureOfExpertsTest::row);
  }

  /** Every tenth row has no label, and few have a grade, so whole batches lack one. */
  private static String row(int i) {
    int x = i * 37 % 23;
    String click = i % 5 == 0 ? "" : x + i % 4 > 12 ? "1" : "0";
    String grade = i % 20 == 1 ? "" + "abc".charAt(i % 3) : "";
    String price = i % 2 == 0 ? "NA" : "" + (2 * x + i % 3 + 0.5);
    return x + ",c" + i % 3 + "," + (1 + i % 4) + "," + click + "," + grade + "," + price;
  }

  private static double mean(
      IntStream rows, IntToDoubleFunction value, IntToDoubleFunction weight) {
    int[] all = rows.toArray();
    return Arrays.stream(all)
            .mapToDouble(i -> value.applyAsDouble(i) * weight.applyAsDouble(i))
            .sum()
        / Arrays.stream(all).mapToDouble(weight).sum();
  }

  private static double cell(int row, int place) {
    return Double.parseDouble(row(row).split(",", -1)[place]);
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void eachLabelIsFittedAndScoredOnTheRowsThatHaveIt(boolean weighted) throws IOException {
    IntToDoubleFunction weight = i -> weighted ? cell(i, 2) : 1;
    Command trained =
        runs.train(
            "run", "data.validation=t.csv", "threshold=f1", "data.weight=" + (weighted ? "w" : ""));
    assertThat(trained.succeeded().err()).contains("180 training rows", "on 160 validation rows");
    assertThat(Files.readString(folder.resolve("run/report.html")))
        .contains("scored on 100 of them");
    Command evaluation = runs.evaluate("run", table);
    assertThat(evaluation.err())
        .contains("dropped 20 rows with no label", "column \"price\": 80 rows with no label");
    Map<String, Double> scores = TableRuns.scores(evaluation);
    double[] prices = runs.predictions("run", table, "prediction_price");
    double[] clicks = runs.predictions("run", table, "probability_click");
    Supplier<IntStream> priced = () -> IntStream.range(0, ROWS).filter(i -> i % 2 == 1);
    assertThat(scores.get("price_mae"))
        .isCloseTo(mean(priced.get(), i -> Math.abs(prices[i] - cell(i, 5)), weight), within(1e-4));
    assertThat(scores.get("loss_click"))
        .isCloseTo(
            mean(
                IntStream.range(0, ROWS).filter(i -> i % 5 > 0),
                i -> -Math.log(cell(i, 3) == 1 ? clicks[i] : 1 - clicks[i]),
                weight),
            within(1e-5))
        .isCloseTo(
            Command.lastEpoch(folder.resolve("run")).get("val_loss_click").asDouble(), within(1e-5))
        .isLessThan(scores.get("constant_loss_click"));
    assertThat(
            Json.parse(Files.readString(folder.resolve("run/model.json")))
                .at("/label/2/mean")
                .asDouble())
        .isCloseTo(mean(priced.get(), i -> cell(i, 5), weight), within(1e-4));
  }

  @Test
  void neitherReplicasNorServersChangeTheTraining() {
    runs.train("one", "train.eager=true").succeeded();
    assertThat(runs.train("three", "cluster.replicas=3", "train.accumulation=2").succeeded().err())
        .contains("the step is planned");
    assertThat(runs.parameters("three")).containsExactly(runs.parameters("one"), within(1e-4));
    ServersTest.tasks(2, 1, "train", folder.resolve("job.yaml"), "--out", folder.resolve("served"))
        .forEach(Command::succeeded);
    assertThat(runs.predictions("served", table, "probability_grade"))
        .containsExactly(runs.predictions("one", table, "probability_grade"), within(1e-4));
  }

  @Test
  void anotherArchitectureStillDropsARowThatLacksAnyLabel() {
    String[] labels = {"data.label=[click, price]", "data.validation=0"};
    assertThat(runs.train("mixed", labels).succeeded().err()).contains("180 training rows");
    assertThat(runs.train("plain", labels[0], labels[1], "model=mlp").succeeded().err())
        .contains("80 training rows", "dropped 120 rows");
    assertThat(runs.evaluate("plain", table).succeeded().err()).contains("dropped 120 rows");
  }

  @Test
  void aLabelThatNoValidationRowHasIsUndefinedAndOneThatNoTrainingRowHasIsRefused() {
    Path unclicked =
        runs.table(
            "v.csv",
            HEADER,
            IntStream.range(0, 20).map(i -> 10 * i + 5),
            MixtureOfExpertsTest::row);
    assertThat(runs.train("run", "data.validation=v.csv", "threshold=f1").succeeded().err())
        .contains("no validation row has that label")
        .doesNotContain("could not");
    assertThat(folder.resolve("run/report.html")).content().contains("scored on 0 of them");
    assertThat(Command.run("explain", folder.resolve("run"), unclicked).succeeded().err())
        .contains("the rise of the loss");
    runs.train("none", "data.train=v.csv").refused("has no training row with the label \"click\"");
    runs.table("ones.csv", HEADER, IntStream.range(0, ROWS), i -> row(i).replace(",0,", ",,"));
    runs.train("none", "data.train=ones.csv")
        .refused("one class", "column \"click\"", "empty cell");
    runs.train("none", "model.hidden=[]").refused("model.hidden", "needs at least one");
  }

  @Test
  void theAverageOfItsFoldsIsExportedWithTheSameAnswers() throws OrtException {
    runs.train("run", "data.validation=", "train.folds=2", "train.epochs=1").succeeded();
    Path file = folder.resolve("m.onnx");
    Command.run("export", folder.resolve("run"), "--out", file).succeeded();
    Map<String, List<Object>> answers =
        OnnxRows.run(
            file, Json.parse("{\"x\": [0, 14], \"kind\": [\"c0\", \"c1\"], \"w\": [1, 2]}"));
    assertThat(
            answers.get("prediction_price").stream().mapToDouble(each -> (Double) each).toArray())
        .containsExactly(
            Arrays.copyOf(runs.predictions("run", table, "prediction_price"), 2), within(1e-3));
  }
}
