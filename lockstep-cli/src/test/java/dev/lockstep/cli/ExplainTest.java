package dev.lockstep.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import dev.lockstep.internal.Json;
import dev.lockstep.model.Model;
import dev.lockstep.model.Prediction;
import dev.lockstep.model.Reason;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ExplainTest {
  /** Of {@code y}, the number explains a variance of 3 and the category one of 1. */
  private static final String ROWS =
      """
      SELECT *, 6 * "=x" + 2 * (plan = 'pro')::INT AS y, CASE WHEN "=x" > 0.5 THEN 'yes' ELSE 'no' END AS high,
        ['a', 'b', 'c'][1 + floor(3 * "=x")::INT] AS band, (plan = 'pro')::INT AS w
      FROM (SELECT hash(range, 1) % 1000 / 1000 AS noise, DATE '2024-01-01' + (hash(range, 2) % 300)::INT AS day,
        hash(range, 3) % 1000 / 1000 AS "=x", 'c' || hash(range, 4) % 3 AS colour,
        ['free', 'pro'][1 + range % 2] AS plan, 't' || hash(range, 5) % 3 || '|t' || hash(range, 6) % 4 AS tags,
        [hash(range, 7) % 9 / 9, hash(range, 8) % 9 / 9] AS vector FROM range(1500))
      """;

  private static final List<String> NOISE = List.of("noise", "day", "colour", "tags", "vector");

  @TempDir private static Path folder;
  private static Path rows;
  private static Path regression;
  private static Path three;

  @BeforeAll
  static void train() {
    rows = Command.parquet(folder.resolve("rows.parquet"), ROWS);
    regression =
        train(
            "regression",
            "rows",
            "label: y, validation: 0.1, columns: {high: ignore, band: ignore, w: ignore}");
    three = train("three", "rows", "label: [y, high, band], weight: w");
  }

  private static Path train(String name, String table, String data) {
    return train(name, table, data, "type: mlp");
  }

  private static Path train(String name, String table, String data, String model) {
    String job =
        "{data: {train: %s.parquet, %s}, model: {%s, hidden: [16], embedding_dim: 4},"
            + " optimizer: {type: adam, lr: 0.02}, train: {epochs: 8, batch_size: 128}}";
    Path file = Command.write(folder.resolve(name + ".yaml"), job.formatted(table, data, model));
    Command.run("train", file, "--out", folder.resolve(name)).succeeded();
    return folder.resolve(name);
  }

  private static Path table(String name, String query) {
    return Command.parquet(
        folder.resolve(name + ".parquet"), query.replace("ROWS", "'" + rows + "'"));
  }

  private static Map<String, Double> importances(Command explained) {
    return Json.numbers(Json.parse(explained.succeeded().out()));
  }

  private static double loss(Path run, Path table) {
    String scores = Command.run("evaluate", run, table, "--json").succeeded().out();
    return Json.parse(scores).required("loss").asDouble();
  }

  /**
   * Shuffling a term of a sum adds twice its variance to the squared error, which is scaled by y's.
   */
  private static void assertPlanted(Map<String, Double> found, double tolerance) {
    assertThat(found).hasSize(7);
    assertThat(found.get("=x")).isCloseTo(2 * 3 / 4.0, within(tolerance));
    assertThat(found.get("plan")).isCloseTo(2 * 1 / 4.0, within(tolerance));
    NOISE.forEach(column -> assertThat(found.get(column)).as(column).isCloseTo(0, within(0.01)));
  }

  @Test
  void plantedColumnsGetTheirShareOfTheVarianceAndNoiseGetsNone() {
    Command explained = Command.run("explain", regression, rows, "--json");
    assertPlanted(importances(explained), 0.1);
    assertThat(Command.run("explain", regression, rows, "--json").out()).isEqualTo(explained.out());
    assertThat(Command.run("explain", regression, rows).out())
        .containsPattern(
            "column +importance +std_error +loss=\\S+ +rmse=\\S+\\R=x +1\\.\\d{3} +0\\.0");
  }

  @Test
  void anEnsembleIsExplainedByWholeColumnsToo() {
    String data = "label: y, columns: {high: ignore, band: ignore, w: ignore}";
    Path run = train("ensemble", "rows", data, "type: ensemble, members: 3, dropout: 0");
    assertPlanted(importances(Command.run("explain", run, rows, "--json", "--rows", 1500)), 0.15);
    assertThat(meanEffect(run, "=x", "\"=x\"::DOUBLE > 0.5")).isCloseTo(6 / 4.0, within(0.2));
  }

  @Test
  void aDateIsComparedWithDatesLikeThoseOfTraining() {
    table("dated", "SELECT day, \"=x\", (isodow(day) > 5)::INT * 7 + \"=x\" AS y FROM ROWS");
    Path run = train("dated", "dated", "label: y");
    // A weekend is worth 7 more than the other days, and so 5 more than the mean day.
    assertThat(meanEffect(run, "day", "isodow(day::DATE) > 5")).isCloseTo(5, within(0.3));
    assertThat(meanEffect(run, "day", "isodow(day::DATE) <= 5")).isCloseTo(-2, within(0.3));
  }

  /** That of one column, over the rows that meet a condition. */
  private static double meanEffect(Path run, String column, String condition) {
    Path out = folder.resolve("effects.parquet");
    Command.run("predict", run, rows, "--out", out, "--reasons", 2, "--keep", "=x,day").succeeded();
    String query =
        "SELECT avg(CASE '%s' WHEN reason_1 THEN reason_1_effect WHEN reason_2 THEN reason_2_effect ELSE 0 END)"
            + " FROM '%s' WHERE %s";
    return (Double) Command.sql(query.formatted(column, out, condition)).get(0).get(0);
  }

  @Test
  void manyColumnsOutOfRangeAreCountedInOneLine() {
    table("four", "SELECT y, noise AS a, -noise AS b, \"=x\" AS c, -\"=x\" AS d FROM ROWS");
    Path run = train("four", "four", "label: y");
    Path far = table("far", "FROM (VALUES (5, 5, 5, 5), (0.5, -0.5, 5, -0.5)) t(a, b, c, d)");
    assertThat(Command.run("predict", run, far, "--out", folder.resolve("far.csv")).err())
        .containsOnlyOnce("outside the range")
        .contains("4 columns have", "\"c\" in 2 rows, \"a\" in 1 row,");
  }

  @Test
  void theTableFollowsTheMetricThatIsAskedFor() {
    String table = Command.run("explain", regression, rows, "--set", "metrics=[mae]").out();
    // Shuffling the number leaves an error of a third of its range.
    assertThat(table).containsPattern("mae=\\S+\\R=x .* \\+(1\\.[89]|2\\.0)\\d+\\R");
  }

  @Test
  void aSampleOfASortedFileStandsForAllOfIt() {
    Path sorted = table("sorted", "FROM ROWS ORDER BY plan, \"=x\"");
    Command explained = Command.run("explain", regression, sorted, "--json", "--rows", 500);
    assertPlanted(importances(explained), 0.2);
    assertThat(explained.err()).contains("a random 500 of the 1,500 rows");
  }

  @Test
  void onAFewRowsItIsTheRiseOfTheWeightedLossOverAllPairsOfRows() {
    Path few = table("few", "SELECT * REPLACE (row_number() OVER () AS w) FROM ROWS LIMIT 9");
    Map<String, Double> found = importances(Command.run("explain", three, few, "--json"));
    for (String column : List.of("=x", "day", "plan", "tags", "vector")) {
      String pairs =
          "SELECT a.* REPLACE (b.\"%s\" AS \"%s\") FROM '%s' a JOIN '%s' b ON a.w <> b.w"
              .formatted(column, column, few, few);
      double rise = loss(three, table("pairs", pairs)) - loss(three, few);
      assertThat(found.get(column)).as(column).isCloseTo(rise, within(1e-4));
    }
  }

  @Test
  void withNoLabelItIsHowFarThePredictionMoves() {
    for (String query :
        List.of(
            "SELECT * EXCLUDE (y) FROM ROWS", "SELECT * REPLACE (NULL::DOUBLE AS y) FROM ROWS")) {
      Command explained = Command.run("explain", regression, table("new", query), "--json");
      // Two uniform numbers are a third of their range apart, and two plans differ half the time.
      assertThat(importances(explained).get("=x")).isCloseTo(6 / 3.0, within(0.15));
      assertThat(importances(explained).get("plan")).isCloseTo(2 / 2.0, within(0.15));
      assertThat(explained.err()).contains("the mean change of the prediction");
    }
  }

  @Test
  void rowsThatCannotBeShuffledAreRefused() {
    Command.run("explain", regression, table("one", "FROM ROWS LIMIT 1")).refused("at least 2");
    Command.run("explain", regression, rows, "--rows", 1).refused("--rows");
    Command.run("explain", regression, table("narrow", "SELECT y FROM ROWS")).refused("no column");
    Command.run("explain", three, table("weightless", "FROM ROWS WHERE w = 0")).refused("weight");
  }

  @Test
  void theReportRanksTheColumnsOnTheValidationRows() {
    assertThat(regression.resolve("report.html"))
        .content()
        .containsPattern(
            "(?s)<h2>Importance</h2>.*?validation rows.*?<th>=x</th>.*?<th>plan</th>.*?<th>day</th>");
  }

  @Test
  void anEffectIsTheAnswerLessThatWithTypicalValues() {
    Path out = folder.resolve("reasons.parquet");
    Command.run("predict", regression, rows, "--out", out, "--reasons", 2, "--keep", "=x,plan")
        .succeeded();
    String query =
        "SELECT \"=x\"::DOUBLE, plan, reason_1, reason_1_effect, reason_2, reason_2_effect FROM '%s'"
            + " WHERE abs(\"=x\"::DOUBLE - 0.5) > 0.3";
    assertThat(Command.sql(query.formatted(out)))
        .hasSizeGreaterThan(500)
        .allSatisfy(
            row -> {
              assertThat(List.of(row.get(2), row.get(4))).containsExactly("=x", "plan");
              assertThat((Double) row.get(3))
                  .isCloseTo(6 * ((Double) row.get(0) - 0.5), within(0.5));
              assertThat((Double) row.get(5))
                  .isCloseTo(row.get(1).equals("pro") ? 1 : -1, within(0.4));
            });
  }

  @Test
  void aCategoryIsComparedWithItsValuesAsOftenAsTrainingSawThem() {
    table("skewed", "FROM ROWS WHERE plan = 'free' OR noise < 0.25");
    Path run =
        train("skewed", "skewed", "label: y, columns: {high: ignore, band: ignore, w: ignore}");
    Path out = folder.resolve("skewed.csv");
    Command.run("predict", run, rows, "--out", out, "--reasons", 2, "--keep", "plan").succeeded();
    String query = "SELECT avg(reason_2_effect) FROM '%s' WHERE reason_2 = 'plan' AND plan = 'pro'";
    // Four in five training rows had the plan that is worth 2 less.
    assertThat((Double) Command.sql(query.formatted(out)).get(0).get(0))
        .isCloseTo(1.6, within(0.15));
  }

  @Test
  void javaGivesOneRowTheReasonsThatItHasInAFile() {
    Path out = folder.resolve("three.csv");
    Command.run("predict", three, rows, "--out", out, "--reasons", 1).succeeded();
    Map<String, Object> row = new HashMap<>();
    try (Model model = Model.load(three)) {
      for (String column : model.columns()) {
        String cell = "SELECT \"%s\"::TEXT FROM '%s' LIMIT 1".formatted(column, rows);
        row.put(column, Command.sql(cell).get(0).get(0));
      }
      Prediction answer = model.explain(row, 1);
      for (String label : List.of("y", "high", "band")) {
        String cells = "SELECT reason_1_%s, reason_1_effect_%s FROM '%s' LIMIT 1";
        List<Object> written = Command.sql(cells.formatted(label, label, out)).get(0);
        Reason reason = answer.of(label).reasons().get(0);
        assertThat(reason.column()).isEqualTo("=x");
        assertThat(written.get(0)).as("kept as text").isEqualTo("'=x");
        assertThat(reason.effect()).isCloseTo((Double) written.get(1), within(1e-4));
      }
      // That of the positive class, and that of the predicted one.
      assertThat(answer.of("high").reasons().get(0).effect() > 0)
          .isEqualTo(answer.of("high").label().equals("yes"));
      assertThat(answer.of("band").reasons().get(0).effect()).isPositive();
    }
  }

  @Test
  void aModelOfFormat1HasAReasonInEachColumnAndTheSameAnswers() {
    Path old = Path.of("src/test/resources/format-1");
    Path plain = folder.resolve("plain.csv");
    Path out = folder.resolve("old.csv");
    Command.run("predict", old.resolve("run"), old.resolve("test.csv"), "--out", plain).succeeded();
    Command.run(
            "predict", old.resolve("run"), old.resolve("test.csv"), "--out", out, "--reasons", 99)
        .succeeded();
    assertThat(Command.probabilities(out)).isEqualTo(Command.probabilities(plain));
    try (Model model = Model.load(old.resolve("run"))) {
      assertThat(Command.sql("SELECT COLUMNS('^reason_\\d+$') FROM '" + out + "'"))
          .isNotEmpty()
          .allSatisfy(row -> assertThat(row).containsExactlyInAnyOrderElementsOf(model.columns()));
    }
  }
}
