package dev.lockstep.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import com.fasterxml.jackson.databind.JsonNode;
import dev.lockstep.internal.Json;
import dev.lockstep.model.Model;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class SequenceColumnTest {
  private static final String JOB =
      """
      data: {train: t.csv, label: y, columns: {seen: {type: sequence, of: product, max_length: 4}}}
      model: {type: mlp, hidden: [8], embedding_dim: 4}
      optimizer: {type: adam, lr: 0.01}
      train: {epochs: 2, batch_size: 25, tensorboard: false}
      cluster: {replicas: 1}
      """;
  private static final String HEADER = "shop,seen,product,y";

  @TempDir Path folder;
  private TableRuns runs;

  @BeforeEach
  void start() {
    runs = new TableRuns(folder, JOB);
    runs.table("t.csv", HEADER, IntStream.range(0, 101), SequenceColumnTest::row);
  }

  /** The products are 0 to 4, and histories of up to 5 items also have 5 and 6. */
  private static String row(int i) {
    String seen =
        IntStream.range(0, i % 6)
            .mapToObj(k -> "" + (i + 3 * k) % 7)
            .collect(Collectors.joining("|"));
    return "s" + i % 3 + "," + seen + "," + i % 5 + "," + i * i % 7 % 2;
  }

  private static double chance(Model model, @Nullable Object seen) {
    Map<String, @Nullable Object> row = new HashMap<>(Map.of("shop", "s1", "product", 2));
    row.put("seen", seen);
    return model.predict(row).probability();
  }

  private JsonNode column(String run, int place) throws IOException {
    return Json.parse(Files.readString(folder.resolve(run + "/model.json")))
        .at("/columns/" + place);
  }

  /** Each product is in half of its rows' histories, and those are the rows that are clicked. */
  @ParameterizedTest
  @ValueSource(
      strings = {
        "model={type: mlp, hidden: [32]}",
        "model={type: ensemble, members: 2, hidden: [32]}"
      })
  void attentionLearnsWhetherTheProductWasSeenAndAMeanDoesNot(String model) throws IOException {
    Random random = new Random(0);
    runs.table(
        "t.csv",
        "seen,product,y",
        IntStream.range(0, 4000),
        i -> {
          List<String> items =
              random.ints(0, 200).distinct().limit(9).mapToObj(item -> "p" + item).toList();
          return String.join("|", items.subList(0, 8))
              + ","
              + items.get(i % 2 == 1 ? random.nextInt(8) : 8)
              + ","
              + i % 2;
        });
    String train = "train={epochs: 6, batch_size: 64, tensorboard: false}";
    runs.train(
            "din",
            model,
            train,
            "data.validation=0.2",
            "data.columns.seen={type: sequence, of: product}")
        .succeeded();
    runs.train("mean", model, train, "data.validation=0.2", "data.columns.seen=multi_category")
        .succeeded();
    assertThat(Command.lastEpoch(folder.resolve("din")).get("val_auc").asDouble())
        .isGreaterThan(0.85);
    assertThat(Command.lastEpoch(folder.resolve("mean")).get("val_auc").asDouble())
        .isLessThan(0.65);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "model.type=deepfm",
        "model.type=dlrm",
        "model={type: ensemble, members: 2, hidden: [4], dropout: 0}"
      })
  void threePlannedWorkersReachTheWeightsOfOneEagerWorker(String model) {
    runs.train("one", model, "optimizer.eps=1e-4", "train.eager=true").succeeded();
    assertThat(
            runs.train("three", model, "optimizer.eps=1e-4", "cluster.replicas=3")
                .succeeded()
                .err())
        .contains("the step is planned");
    assertThat(runs.parameters("three")).containsExactly(runs.parameters("one"), within(1e-4));
  }

  @Test
  void serversHoldTheSharedTableOfAHashedTarget() {
    runs.train(
            "one",
            "data.columns.product={type: category, hash_buckets: 1000}",
            "optimizer.eps=1e-4")
        .succeeded();
    ServersTest.tasks(
            2,
            2,
            "train",
            folder.resolve("job.yaml"),
            "--out",
            folder.resolve("served"),
            "--set=data.columns.product={type: category, hash_buckets: 1000}",
            "--set=optimizer.eps=1e-4")
        .forEach(Command::succeeded);
    try (Model served = Model.load(folder.resolve("served"));
        Model one = Model.load(folder.resolve("one"))) {
      assertThat(chance(served, "6|2|new"))
          .isCloseTo(chance(one, "6|2|new"), within(1e-5))
          .isNotEqualTo(chance(served, ""));
    }
  }

  @Test
  void aHistoryIsItsLatestItemsInAnyFormAndUnknownOnesAreCounted() throws IOException {
    assertThat(runs.train("run").succeeded().err())
        .contains(
            "sequence of \"product\", the latest 4 a row",
            "column \"seen\": 16 rows with more items than max_length");
    assertThat(column("run", 2).get("values").toString())
        .isEqualTo("[\"0\",\"1\",\"2\",\"3\",\"4\",\"5\",\"6\"]");
    Path run = folder.resolve("run");
    Path lists =
        Command.parquet(
            folder.resolve("new.parquet"), "SELECT 's1' shop, [1, 6, 2, 99, 5] seen, 2 product");
    Path out = folder.resolve("p.csv");
    assertThat(Command.run("predict", run, lists, "--out", out, "--reasons", 3).succeeded().err())
        .contains("column \"seen\": 1 row with a category that was rare or unseen");
    assertThat(Files.readString(out)).contains(",seen,");
    double expected = Command.probabilities(out)[0];
    try (Model model = Model.load(run);
        LocalServer server = new LocalServer(run)) {
      assertThat(chance(model, List.of(6, 2, 77, 5))).isCloseTo(expected, within(1e-6));
      assertThat(chance(model, "0|3|6|2|new|5")).isCloseTo(expected, within(1e-6));
      assertThat(chance(model, List.of()))
          .isEqualTo(chance(model, null))
          .isNotCloseTo(expected, within(1e-6));
      String request =
          "{\"dataframe_records\": [{\"shop\": \"s1\", \"product\": 2, \"seen\": [4, 6, 2, 99, 5]}]}";
      assertThat(LocalServer.predictions(server.invoke(request)).at("/0/probability").asDouble())
          .isCloseTo(expected, within(1e-6));
      assertThat(server.metric("truncated_lists_total{column=\"seen\"}")).isEqualTo(1);
    }
    assertThat(Command.run("explain", run, folder.resolve("t.csv")).succeeded().out())
        .contains("seen");
    Command.run("export", run, "--out", folder.resolve("m.onnx"))
        .refused("cannot encode the column \"seen\" (sequence");
  }

  @Test
  void anItemThatIsNewInHistoriesGetsARowWhenAModelGoesOn() throws IOException {
    runs.train("first").succeeded();
    runs.table("later.csv", HEADER, IntStream.range(0, 50), i -> "s9,1|77," + i % 5 + "," + i % 2);
    assertThat(
            runs.train(
                    "next",
                    "model.init=first",
                    "data.train=later.csv",
                    "data.columns=",
                    "optimizer={type: sgd, lr: 1e-9}")
                .succeeded()
                .err())
        .contains("column \"product\" kept 7 values and added 1 new value");
    assertThat(column("next", 1)).isEqualTo(column("first", 1));
    try (Model first = Model.load(folder.resolve("first"));
        Model next = Model.load(folder.resolve("next"))) {
      assertThat(chance(next, "6|77|2")).isCloseTo(chance(first, "6|77|2"), within(1e-6));
    }
    runs.train("other", "model.init=first", "data.columns.seen.of=shop")
        .refused("differs from model.init");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = ';',
      value = {
        "data.columns.seen=sequence; needs the column whose values it holds",
        "data.columns.seen.of=prodcut; has no column \"prodcut\"",
        "data.columns.seen.of=y; which is the label",
        "data.columns.seen.of=seen; has the type sequence",
        "data.columns.product=ignore; has the type ignore. It must be a category"
      })
  void aTargetThatIsNoCategoryIsRefused(String setting, String cause) {
    runs.train("run", setting).refused(cause);
  }
}
