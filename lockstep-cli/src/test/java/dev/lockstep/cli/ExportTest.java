package dev.lockstep.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import ai.onnxruntime.OrtException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.internal.Json;
import dev.lockstep.model.Model;
import dev.lockstep.model.internal.cells.Cells;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.DoubleSummaryStatistics;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.StringJoiner;
import java.util.function.DoubleSupplier;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ExportTest {
  /** {@code checks/test_export.py} runs the models that are left here again, from Python. */
  private static final Path EXPORTS = Path.of("target/exports");

  private static final MixedTable LATER = new MixedTable(300, true);

  @TempDir static Path folder;
  private static TableRuns runs;
  private static Path later;

  @BeforeAll
  static void writeTables() {
    new MixedTable(1200, false).write(folder.resolve("train.jsonl"));
    later = LATER.write(folder.resolve("later.jsonl"));
    runs =
        new TableRuns(
            folder,
            """
            data: {train: train.jsonl, label: [left, grade, price], columns: %s}
            model: {type: mlp, hidden: [12, 8], embedding_dim: 4}
            optimizer: {type: adam, lr: 0.02}
            train: {epochs: 2, batch_size: 100}
            """
                .formatted(MixedTable.COLUMNS));
  }

  @ParameterizedTest
  @ValueSource(strings = {"ensemble", "mlp", "wide_deep", "deepfm", "dcn", "dlrm", "mmoe"})
  void onnxRuntimeAnswersAsPredictDoes(String type) throws Exception {
    runs.train(type, "model.type=" + type).succeeded();
    ObjectNode feeds = LATER.feeds.deepCopy();
    feeds.set("probability_left_input", feeds.remove("probability_left"));
    assertSameAnswers(type, folder.resolve(type), later, feeds, "--all-probabilities");
  }

  @Test
  void theMeanOfFoldsExportsWithItsThresholdAndSaysWhatToFeed() throws Exception {
    Path run = folder.resolve("folds");
    runs.train(
            "folds",
            "train.folds=2",
            "model.type=ensemble",
            "data.label=left",
            "threshold=0.3",
            "data.columns.grade=ignore",
            "data.columns.price=ignore")
        .succeeded();
    Command export = assertSameAnswers("folds", run, later, LATER.feeds);
    assertSameAnswers("threshold", run, later, LATER.feeds, "--threshold=0.8");
    assertThat(export.out())
        .containsPattern("size +float32 \\[rows] +a number; NaN if missing")
        .containsPattern("amount +float32")
        .containsPattern("stamp +float64")
        .containsPattern("joined +float64 \\[rows] +a date, as seconds")
        .containsPattern("url +int64 \\[rows] .*MurmurHash3.*modulo 13")
        .containsPattern("tags +string \\[rows, any] +a list of categories, padded")
        .containsPattern("probability +float64 \\[rows] +the probability of \"yes\"");
    try (Model model = Model.load(run)) {
      assertThat(model.export(folder.resolve("java.onnx"))).containsOnlyKeys(model.columns());
    }
    assertThat(folder.resolve("java.onnx")).hasSameBinaryContentAs(EXPORTS.resolve("folds.onnx"));

    byte[] weights = Files.readAllBytes(run.resolve("model.safetensors"));
    Command.run("export", run, "--out", run.resolve("model.safetensors")).refused("would be lost");
    assertThat(run.resolve("model.safetensors")).hasBinaryContent(weights);
    Command.run("export", run, "--out", folder).refused("is a folder");
    Command.run("export", folder, "--out", folder.resolve("none.onnx")).refused("holds no model");
  }

  @Test
  void aSequentialTakesPicturesAsTheyAreStored() throws Exception {
    Random random = new Random(0);
    ObjectNode feeds = Json.object();
    StringBuilder lines = new StringBuilder();
    for (int row = 0; row < 40; row++) {
      int[][][] image = new int[1][4][];
      Arrays.setAll(image[0], line -> random.ints(6, 0, 256).toArray());
      feeds.withArrayProperty("image").addPOJO(image);
      lines.append(Json.object().putPOJO("image", image).put("kind", "k" + row % 3)).append('\n');
    }
    Path table = Command.write(folder.resolve("images.jsonl"), lines.toString());
    new TableRuns(
            folder,
            """
            data: {train: images.jsonl, label: kind, columns: {image: {type: tensor, shape: [1, 4, 6], scale: 0.004}}}
            model: {layers: [{conv2d: {channels: 3, kernel: 2}}, batch_norm, relu, {max_pool2d: 2}, flatten, dropout, {linear: 3}]}
            train: {epochs: 2}
            """)
        .train("images")
        .succeeded();
    assertSameAnswers("images", folder.resolve("images"), table, feeds);
  }

  /** It takes so many rows for values that recur to get vectors of their own. */
  @Test
  void numbersThatFloat32WouldConfuseKeepTheirAnswers() throws Exception {
    Random random = new Random(0);
    Map<String, DoubleSupplier> columns = new LinkedHashMap<>();
    columns.put("day", () -> random.nextInt(5) < 2 ? 0 : 20_240_101 + random.nextInt(28));
    columns.put("seen", () -> random.nextInt(5) < 2 ? -999.9 : 1.7e9 + random.nextInt(9999));
    columns.put("limit", () -> random.nextInt(3) == 0 ? 0.1 : 99_999_999 + random.nextInt(2));
    columns.put("tariff", () -> 0.1 * Math.pow(1.3, random.nextInt(60)));
    columns.put("prediction", random::nextGaussian);
    columns.put("prediction_input", random::nextGaussian);
    ObjectNode feeds = Json.object();
    IntFunction<String> row =
        number -> {
          StringJoiner cells = new StringJoiner(",");
          columns.forEach(
              (name, values) -> {
                double value = values.getAsDouble();
                cells.add(Cells.text(value));
                feeds.withArrayProperty(name).add(value);
              });
          return cells + "," + number % 5;
        };
    TableRuns large =
        new TableRuns(
            folder,
"""
data: {train: large.csv, label: y, columns: {day: numeric, seen: {type: numeric, missing: [-999.9]}, limit: {type: numeric, log: true}, tariff: {type: numeric, log: true}}}
task: regression
model: {members: 2, hidden: [8]}
optimizer: {lr: 0.1}
train: {epochs: 1, batch_size: 1000}
""");
    String header = String.join(",", columns.keySet()) + ",y";
    large.table("large.csv", header, IntStream.range(0, 10_000), row);
    large.train("large").succeeded();
    assertThat(
            Json.parse(Files.readString(folder.resolve("large/model.json")))
                .at("/columns/3/bins/frequent"))
        .hasSize(60);
    feeds.removeAll();
    Path table = large.table("more.csv", header, IntStream.range(0, 200), row);
    feeds.set("prediction_input_input", feeds.remove("prediction"));
    assertThat(assertSameAnswers("large", folder.resolve("large"), table, feeds).out())
        .containsPattern("tariff +float32")
        .containsPattern("prediction_input_input .*the column \"prediction\"");
  }

  @Test
  void aModelOfFormat1Exports() throws Exception {
    Path table = Command.write(folder.resolve("old.csv"), "size,colour\n1e3,red\n,blue\n-2.5,\n");
    JsonNode feeds =
        Json.parse("{\"size\": [1e3, \"NaN\", -2.5], \"colour\": [\"red\", \"blue\", \"\"]}");
    assertSameAnswers("format-1", Path.of("src/test/resources/format-1/run"), table, feeds);
  }

  /** Lord Howe's clocks change by half an hour. */
  @Test
  void instantsAreReadInTheZoneOfTheModel() throws Exception {
    String rows =
        "SELECT to_timestamp(%d + i * 1234567) AS seen, i %% 7 AS y FROM range(%d) AS t(i)";
    Command.parquet(folder.resolve("instants.parquet"), rows.formatted(1_600_000_000, 100));
    Path table =
        Command.parquet(folder.resolve("more.parquet"), rows.formatted(-100_000_000, 3000));
    new TableRuns(
            folder,
            "{data: {train: instants.parquet, label: y}, task: regression, model: mlp, train: {epochs: 1}}")
        .train("instants")
        .succeeded();
    Path description = folder.resolve("instants/model.json");
    JsonNode saved = Json.parse(Files.readString(description));
    ((ObjectNode) saved.at("/columns/0")).put("zone", "Australia/Lord_Howe");
    Command.write(description, saved.toString());
    long[] seconds = LongStream.range(0, 3000).map(i -> -100_000_000 + i * 1_234_567).toArray();
    assertSameAnswers(
        "instants", description.getParent(), table, Json.object().putPOJO("seen", seconds));
  }

  private static Command assertSameAnswers(
      String name, Path run, Path table, JsonNode feeds, String... flags)
      throws IOException, OrtException {
    Path file = EXPORTS.resolve(name + ".onnx");
    Path scores = folder.resolve("scores.parquet");
    Command export = run(Stream.of("export", run, "--out", file), flags);
    run(Stream.of("predict", run, table, "--out", scores), flags);
    JsonNode plain = Json.parse(feeds.toString());
    Map<String, List<Object>> found = OnnxRows.run(file, plain);
    assertThat(found.keySet())
        .containsExactlyElementsOf(
            Command.sql("DESCRIBE '" + scores + "'").stream()
                .map(row -> (String) row.get(0))
                .toList());
    ObjectNode kept = Json.object().set("feeds", plain);
    for (String column : found.keySet()) {
      List<Object> expected =
          Command.sql("SELECT \"%s\" FROM '%s'".formatted(column, scores)).stream()
              .map(row -> row.get(0))
              .toList();
      kept.withObjectProperty("answers").putPOJO(column, expected);
      if (expected.get(0) instanceof Double) {
        double scale = column.startsWith("probability") ? 1 : spread(numbers(expected));
        assertThat(numbers(found.get(column)))
            .as(column)
            .containsExactly(numbers(expected), within(1e-5 * scale));
      } else {
        assertThat(found.get(column)).as(column).isEqualTo(expected);
      }
    }
    Command.write(EXPORTS.resolve(name + ".json"), kept.toString());
    return export;
  }

  private static Command run(Stream<Object> words, String... flags) {
    return Command.run(Stream.concat(words, Arrays.stream(flags)).toArray()).succeeded();
  }

  private static double[] numbers(List<Object> values) {
    return values.stream().mapToDouble(Double.class::cast).toArray();
  }

  private static double spread(double[] values) {
    DoubleSummaryStatistics all = Arrays.stream(values).summaryStatistics();
    return all.getMax() - all.getMin();
  }
}
