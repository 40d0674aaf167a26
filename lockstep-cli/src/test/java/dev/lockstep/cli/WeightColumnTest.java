package dev.lockstep.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import dev.lockstep.model.Model;
import java.nio.file.Path;
import java.util.Map;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class WeightColumnTest {
  private static final int ROWS = 200;
  private static final String JOB =
      """
      data: {train: t.csv, label: y, weight: w}
      model: {type: mlp, hidden: [4], embedding_dim: 2}
      optimizer: {type: sgd, lr: 0.2}
      train: {epochs: 2, batch_size: 1000, tensorboard: false}
      """;

  @TempDir Path folder;
  private TableRuns runs;

  @BeforeEach
  void start() {
    runs = new TableRuns(folder, JOB);
  }

  /** The first 40 rows have none, and so have whole batches and a worker's slice. */
  private static int weight(int row) {
    return row < 40 ? 0 : row % 4;
  }

  private static String cells(int i) {
    return i * 37 % 23
        + ",c"
        + i % 3
        + ","
        + (i * 37 % 23 + i % 4 * 5 > 20 ? 1 : 0)
        + ","
        + (i % 11 + 0.5);
  }

  private Path weighted(String name, IntFunction<Object> weight) {
    return runs.table(
        name, "w,x,kind,y,cost", IntStream.range(0, ROWS), i -> weight.apply(i) + "," + cells(i));
  }

  private Path repeated() {
    IntStream rows =
        IntStream.range(0, ROWS).flatMap(i -> IntStream.range(0, weight(i)).map(copy -> i));
    return runs.table("repeated.csv", "x,kind,y,cost", rows, WeightColumnTest::cells);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "data.label=[y, cost]",
        "data.group=kind",
        "model={type: ensemble, members: 3, hidden: [4], dropout: 0.2}"
      })
  void aWeightIsSoManyCopiesOfTheRowInTrainingAndInEveryScore(String setting) {
    Path table = weighted("t.csv", WeightColumnTest::weight);
    Path repeated = repeated();
    runs.train("first", setting).succeeded();
    runs.train("weighted", setting, "model.init=first").succeeded();
    runs.train("repeated", setting, "model.init=first", "data.train=repeated.csv", "data.weight=")
        .succeeded();
    assertThat(runs.parameters("weighted"))
        .containsExactly(runs.parameters("repeated"), within(1e-5))
        .isNotEqualTo(runs.parameters("first"));

    Map<String, Double> scores = TableRuns.scores(runs.evaluate("weighted", table));
    Map<String, Double> expected = TableRuns.scores(runs.evaluate("repeated", repeated));
    assertThat(expected)
        .containsKey("constant_loss")
        .allSatisfy(
            (name, value) -> assertThat(scores.get(name)).as(name).isCloseTo(value, within(1e-4)));
  }

  @Test
  void neitherTheScaleOfTheWeightsNorTheLayoutChangesTheTraining() {
    weighted("t.csv", i -> weight(i) * 1e-9);
    weighted("large.csv", i -> weight(i) * 1e9);
    String train = "train={epochs: 1, batch_size: 30, shuffle: false, accumulation: %d}";
    runs.train("one", train.formatted(1), "optimizer.momentum=0.5", "cluster.replicas=1")
        .succeeded();
    runs.train(
            "three",
            train.formatted(2),
            "optimizer.momentum=0.5",
            "cluster.replicas=3",
            "data.train=large.csv")
        .succeeded();
    assertThat(runs.parameters("three")).containsExactly(runs.parameters("one"), within(1e-5));
  }

  @Test
  void theColumnIsNoInputAndOnlyTrainingNeedsIt() {
    Path table = weighted("t.csv", WeightColumnTest::weight);
    Path plain =
        runs.table("plain.csv", "x,kind,y,cost", IntStream.range(0, ROWS), WeightColumnTest::cells);
    runs.train("run").succeeded();
    try (Model model = Model.load(folder.resolve("run"))) {
      assertThat(model.columns()).containsExactly("x", "kind", "cost");
    }
    Command.run("predict", folder.resolve("run"), plain, "--out", folder.resolve("p.csv"))
        .succeeded();
    Command lacking = runs.evaluate("run", plain);
    assertThat(lacking.err()).contains("has no column \"w\" of weights, so every row counts once");
    assertThat(TableRuns.scores(lacking))
        .isEqualTo(TableRuns.scores(runs.evaluate("run", table, "data.weight=")))
        .isNotEqualTo(TableRuns.scores(runs.evaluate("run", table)));
    runs.evaluate("run", plain, "data.weight=w").refused("has no column \"w\"");
    runs.evaluate("run", weighted("zero.csv", i -> 0))
        .refused("zero.csv, column \"w\": the weight is 0 in every row");
    assertThat(Command.run("init", table, "--label", "y", "--weight", "w").succeeded().out())
        .containsOnlyOnce(" w\n")
        .doesNotContain(" w:");
  }

  @Test
  void aFileWithNoHeaderMayLackTheWeightUnlessThatCouldBeTheLabel() {
    Path table =
        runs.table(
            "t.csv", "1," + cells(0), IntStream.range(1, ROWS), i -> weight(i) + "," + cells(i));
    Path plain =
        runs.table("plain.csv", cells(0), IntStream.range(1, ROWS), WeightColumnTest::cells);
    runs.train("run", "data.names=[w, x, kind, y, cost]").succeeded();
    assertThat(TableRuns.scores(runs.evaluate("run", plain)))
        .isEqualTo(TableRuns.scores(runs.evaluate("run", table, "data.weight=")));
    Path out = folder.resolve("p.csv");
    Command.run("predict", folder.resolve("run"), plain, "--out", out)
        .refused("may be the label or the weight");
    Command.run("predict", folder.resolve("run"), Command.write(plain, "3,c1,2.5\n"), "--out", out)
        .succeeded();
  }

  @ParameterizedTest
  @CsvSource({
    "-0.5, is negative",
    "'', is missing",
    "NaN, is missing",
    "inf, is infinite",
    "heavy, not a number"
  })
  void aBadWeightIsNamedWithItsLine(String cell, String cause) {
    weighted("t.csv", i -> 1);
    weighted("bad.csv", i -> i == 150 ? cell : 1);
    runs.train("run", "data.train=bad.csv").refused("bad.csv:152, column \"w\"", cause);
    runs.train("run", "data.validation=bad.csv").refused("bad.csv:152, column \"w\"", cause);
  }

  @ParameterizedTest
  @CsvSource({
    "data.train=zero.csv, the weight is 0 in every row",
    "data.validation=zero.csv, the weight is 0 in every row",
    "data.weight=y, data.weight cannot be the label",
    "data.weight=ww, has no column \"ww\"",
    "data.columns.w=numeric, is never an input"
  })
  void weightsThatCannotBeUsedAreRefused(String setting, String cause) {
    weighted("t.csv", i -> 1);
    weighted("zero.csv", i -> 0);
    runs.train("run", setting).refused(cause);
  }
}
