package dev.lockstep.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import dev.lockstep.internal.Json;
import dev.lockstep.model.Model;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ThresholdTest {
  @TempDir Path folder;
  private Path job;
  private Path run;
  private Path held;

  @BeforeEach
  void writeJob() {
    Random random = new Random(0);
    rows("train.csv", random);
    held = rows("held.csv", random);
    job =
        Command.write(
            folder.resolve("job.yaml"),
            """
            data: {train: train.csv, validation: held.csv, label: fraud}
            model: {type: mlp, hidden: [4]}
            optimizer: {type: adam, lr: 0.05}
            train: {epochs: 2, batch_size: 30}
            cluster: {replicas: 1}
            """);
    run = folder.resolve("run");
  }

  private Path rows(String name, Random random) {
    StringBuilder text = new StringBuilder("x,size,late,fraud\n");
    for (int row = 0; row < 300; row++) {
      double x = random.nextGaussian();
      String late = x + random.nextGaussian() < 0 ? "yes" : "no";
      String fraud = x + random.nextGaussian() > 1.2 ? "yes" : "no";
      text.append(x + "," + (1 + 3 * random.nextDouble()) + "," + late + "," + fraud + "\n");
    }
    return Command.write(folder.resolve(name), text.toString());
  }

  private Command train(String... settings) {
    Stream<String> flags = Stream.of(settings).map(each -> "--set=" + each);
    return Command.run(
        Stream.concat(Stream.of("train", job, "--out", run, "--overwrite"), flags).toArray());
  }

  /** The held rows with their predictions, as a table for SQL. */
  private String predicted(String... flags) {
    Path out = folder.resolve("out.csv");
    Stream<Object> words =
        Stream.of("predict", run, held, "--keep=x,size,late,fraud", "--out", out);
    Command.run(Stream.concat(words, Stream.of(flags)).toArray()).succeeded();
    return "read_csv('"
        + out
        + "', types = {'prediction': 'TEXT', 'late': 'TEXT', 'fraud': 'TEXT'})";
  }

  private static double number(String query) {
    return ((Number) Command.sql(query).get(0).get(0)).doubleValue();
  }

  /** By trying each row's probability as the lowest positive one. */
  private static double bestF1(String table, String weight) {
    return number(
        """
        WITH rows AS (SELECT probability p, (fraud = 'yes')::INT y, %s w FROM %s)
        SELECT max(f1) FROM (
          SELECT 2 * sum(a.w * a.y * (a.p >= b.p)::INT) / sum(a.w * (a.y + (a.p >= b.p)::INT)) f1
          FROM rows a, (SELECT DISTINCT p FROM rows) b GROUP BY b.p)
        """
            .formatted(weight, table));
  }

  private double evaluated(String metric, String... flags) {
    Stream<Object> words = Stream.of("evaluate", run, held, "--json");
    Command command = Command.run(Stream.concat(words, Stream.of(flags)).toArray()).succeeded();
    return Json.parse(command.out()).get(metric).asDouble();
  }

  private static void assertCutAt(double threshold, String table) {
    String query = "SELECT count(*) FROM %s WHERE (prediction = 'yes') != (probability > %s)";
    assertThat(number(query.formatted(table, threshold))).isZero();
  }

  @Test
  void theThresholdForF1IsTheBestThereIsAndEveryReaderDecidesByIt() {
    String printed = train("threshold=f1").succeeded().err();
    String table = predicted();
    assertThat(evaluated("f1")).isCloseTo(bestF1(table, "1"), within(1e-9));
    assertThat(evaluated("f1", "--threshold=0.5")).isLessThan(evaluated("f1"));
    try (Model model = Model.load(run)) {
      assertThat(printed).contains("is " + model.threshold() + ", chosen for the best F1 on 300");
      assertCutAt(model.threshold(), table);
      for (List<Object> row : Command.sql("SELECT x, size, late, prediction FROM " + table)) {
        Map<String, ?> values = Map.of("x", row.get(0), "size", row.get(1), "late", row.get(2));
        assertThat(model.predict(values).label()).isEqualTo(row.get(3));
      }
    }
    assertCutAt(0.05, predicted("--threshold=0.05"));
  }

  @Test
  void rowsCountByTheirWeights() {
    train("threshold=f1", "data.weight=size").succeeded();
    assertThat(evaluated("f1")).isCloseTo(bestF1(predicted(), "size"), within(1e-6));
  }

  @Test
  void aGivenThresholdNeedsNoValidationAndIsNotInherited() throws IOException {
    train("threshold=0.2", "data.validation=").succeeded();
    assertCutAt(0.2, predicted());
    Path earlier = Files.move(run, folder.resolve("earlier"));
    train("model.init=" + earlier).succeeded();
    assertCutAt(0.5, predicted());
    assertThat(run.resolve("model.json")).content().doesNotContain("threshold");
  }

  @Test
  void eachLabelMayHaveItsOwnRule() {
    train("data.label=[fraud, late, size]", "threshold={fraud: {recall: 0.9}, late: 0.7}")
        .succeeded();
    assertThat(evaluated("fraud_recall")).isBetween(0.9, 0.97);
    assertThat(evaluated("late_recall", "--threshold=late=0.0001")).isEqualTo(1);
    try (Model model = Model.load(run)) {
      assertThat(model.threshold("late")).isEqualTo(0.7);
    }
  }

  @Test
  void aThresholdThatCannotBeIsRefusedBeforeTraining() {
    train("threshold=1.5").refused("threshold", "below 1", "1.5");
    train("threshold=auc").refused("threshold", "balanced_accuracy");
    train("threshold=recall").refused("{recall: 0.9}");
    train("threshold={recall: 90}").refused("threshold.recall", "at most 1");
    train("threshold={recal: 0.9}").refused("Did you mean \"recall\"");
    train("threshold=f1", "data.validation=").refused("threshold", "data.validation");
    train("threshold=0.3", "data.label=size").refused("binary", "\"size\" is regression");
    train("threshold={size: f1}", "data.label=[fraud, size]").refused("threshold.size", "binary");
    train("threshold={frad: f1}", "data.label=[fraud, size]").refused("Did you mean \"fraud\"");
    train().succeeded();
    for (String flag : List.of("f1", "2", "late=0.3")) {
      Command.run("evaluate", run, held, "--threshold", flag).refused("--threshold");
    }
  }
}
