package dev.lockstep.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.internal.Json;
import dev.lockstep.model.Recommendations;
import dev.lockstep.model.Recommender;
import dev.lockstep.model.internal.files.LoadedRecommender;
import dev.lockstep.model.internal.files.SavedModel;
import dev.lockstep.tensor.Safetensors;
import dev.lockstep.tensor.Scope;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.Tensors;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.Function;
import java.util.function.IntFunction;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.commons.lang3.ArrayUtils;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** {@code checks/test_recommenders.py} has the PyTorch twins, ranks and parameter servers. */
class RecommenderTest {
  private static final Path SHOP = Path.of("../examples/data/shop-events.csv").toAbsolutePath();
  private static final String JOB =
      "{task: next_item, data: {train: events.csv, user: who, item: what, time: when}, model: {embedding_dim: 8}, train: {epochs: 1}}";

  @TempDir static Path trained;
  @TempDir Path folder;

  @BeforeAll
  static void trainOnTheExample() {
    for (String type : List.of("sasrec", "two_tower")) {
      Command.run(
              "train",
              "../examples/shop.yaml",
              "--out",
              trained.resolve(type),
              "--set=model.type=" + type,
              "--set=train.epochs=8",
              "--set=checkpoint.enabled=false")
          .succeeded();
    }
  }

  /** Each user walks along 40 items, and has a column of its own, as each item has. */
  private static List<String> walks() {
    List<String> rows = new ArrayList<>();
    for (int user = 0; user < 30; user++) {
      for (int step = 0; step < 1 + user % 9; step++) {
        int item = (7 * user + step) % 40;
        rows.add(
            "u%d,i%d,%d,kind%d,%d"
                .formatted(user, item, 100 * user % 7 + 10 * step, item % 4, 20 + user));
      }
    }
    return rows;
  }

  private TableRuns runsOn(List<String> rows) {
    TableRuns runs = new TableRuns(folder, JOB);
    runs.table("events.csv", "who,what,when,kind,age", IntStream.range(0, rows.size()), rows::get);
    return runs;
  }

  private List<Object> recommended(String type, Path events, String user, Object... flags) {
    Path out = folder.resolve("top.csv");
    Command.run(
            ArrayUtils.addAll(
                new Object[] {"recommend", trained.resolve(type), events, "--out", out}, flags))
        .succeeded();
    return Command.sql(
            "SELECT product FROM '" + out + "' WHERE customer = '" + user + "' ORDER BY rank")
        .stream()
        .map(row -> row.get(0))
        .toList();
  }

  @ParameterizedTest
  @ValueSource(strings = {"sasrec", "two_tower"})
  void theExampleBeatsPopularityAndEvaluateAgreesWithRecommend(String type) {
    assertThat(Command.run("evaluate", trained.resolve(type), SHOP).succeeded().out())
        .contains("popularity_hit_10");
    Map<String, Double> scores =
        TableRuns.scores(Command.run("evaluate", trained.resolve(type), SHOP, "--json"));
    assertThat(scores.get("ndcg_10")).isGreaterThan(5 * scores.get("popularity_ndcg_10"));

    String numbered =
        "(SELECT *, row_number() OVER (PARTITION BY customer ORDER BY bought DESC) AS back FROM '"
            + SHOP
            + "')";
    Path earlier =
        Command.parquet(
            folder.resolve("earlier.parquet"),
            "SELECT * EXCLUDE back FROM " + numbered + " WHERE back > 1");
    Path out = folder.resolve("top.parquet");
    Command.run("recommend", trained.resolve(type), earlier, "--out", out).succeeded();
    List<Object> counted =
        Command.sql(
                "SELECT count(*) / 300, sum(1 / log2(rank + 1)) / 300 FROM "
                    + numbered
                    + " JOIN '"
                    + out
                    + "' USING (customer, product) WHERE back = 1")
            .get(0);
    assertThat((Double) counted.get(0)).isCloseTo(scores.get("hit_10"), within(1e-9));
    assertThat((Double) counted.get(1)).isCloseTo(scores.get("ndcg_10"), within(1e-9));
    assertThat(
            Command.sql(
                "SELECT * FROM '" + earlier + "' JOIN '" + out + "' USING (customer, product)"))
        .isEmpty();
    assertThat(Command.sql("SELECT * FROM '" + out + "'")).hasSize(3000);
  }

  @Test
  void theCommandJavaAndTheServerAgree() {
    Path events =
        Command.write(
            folder.resolve("asked.csv"),
            "customer,product,bought\na,baking-3,2\na,nothing,3\na,baking-2,1\nb,nothing,1\n,baking-1,1\n");
    List<String> history = List.of("baking-2", "baking-3", "nothing");
    assertThat(
            Command.run(
                    "recommend",
                    trained.resolve("sasrec"),
                    events,
                    "--out",
                    folder.resolve("top.csv"))
                .succeeded()
                .err())
        .contains(
            "dropped 1 event with no value in column \"customer\"",
            "passed over 2 events of 1 item",
            "popular items to 1 user");
    List<Object> commonest =
        Command.sql(
                "SELECT product FROM '" + SHOP + "' GROUP BY 1 ORDER BY count(*) DESC, 1 LIMIT 3")
            .stream()
            .map(row -> row.get(0))
            .toList();
    try (Recommender model = Recommender.load(trained.resolve("sasrec"));
        LocalServer server = new LocalServer(trained.resolve("sasrec"))) {
      Recommendations found = model.recommend(history, 3);
      assertThat(found.items())
          .isEqualTo(recommended("sasrec", events, "a", "--top=3"))
          .contains("baking-4");
      assertThat(found.unknown()).isEqualTo(1);
      assertThat(model.recommend(List.of(), 3).items())
          .isEqualTo(commonest)
          .isEqualTo(recommended("sasrec", events, "b", "--top=3"));
      assertThat(model.recommend(history, 500).items()).hasSize(118).doesNotHaveDuplicates();
      assertThat(model.withRepeats(true).recommend(history, 500).items())
          .hasSize(120)
          .isEqualTo(recommended("sasrec", events, "a", "--top=500", "--repeats"));

      String sent = Json.MAPPER.valueToTree(history).toString();
      JsonNode answers =
          LocalServer.predictions(
              server.invoke(
                  "{\"instances\": [{\"history\": "
                      + sent
                      + "}, {\"history\": []}], \"params\": {\"top\": 3}}"));
      assertThat(answers.at("/0/items")).isEqualTo(Json.MAPPER.valueToTree(found.items()));
      assertThat(answers.at("/0/scores/0").asDouble())
          .isCloseTo(found.scores().get(0), within(1e-4));
      assertThat(answers.at("/1/items")).isEqualTo(Json.MAPPER.valueToTree(commonest));
      assertThat(server.metric("unseen_categories_total{column=\"history\"}")).isEqualTo(1);
      JsonNode tensors =
          Json.parse(
              server
                  .post(
                      LocalServer.INFER,
                      "application/json",
                      "{\"parameters\": {\"top\": 120}, \"inputs\": [{\"name\": \"history\", \"datatype\": \"BYTES\", \"shape\": [1, 3], \"data\": "
                          + sent
                          + "}]}")
                  .body());
      assertThat(tensors.at("/outputs/0/shape").toString()).isEqualTo("[1,120]");
      assertThat(tensors.at("/outputs/0/data").valueStream().map(JsonNode::asText))
          .startsWith(found.items().get(0))
          .endsWith("", "");
      assertThat(
              server
                  .invoke("{\"instances\": [{\"history\": []}], \"params\": {\"top\": 1001}}")
                  .statusCode())
          .isEqualTo(400);
    }
    Command.run("predict", trained.resolve("sasrec"), events, "--out", folder.resolve("out.csv"))
        .refused("lockstep recommend");
  }

  @Test
  void aTwoTowerPlacesANewItemByItsColumns() {
    Path events =
        Command.write(
            folder.resolve("asked.csv"),
            "customer,product,bought,hobby,price,age\na,baking-3,1,baking,9,30\nb,fishing-3,1,fishing,9,30\nc,new-tin,1,baking,40,30\n");
    Path more =
        Command.write(
            folder.resolve("more.csv"), "product,hobby,price\nnew-rod,fishing,40\n,fishing,5\n");
    assertThat(
            Command.run(
                    "recommend",
                    trained.resolve("two_tower"),
                    events,
                    "--items",
                    more,
                    "--out",
                    folder.resolve("top.csv"))
                .succeeded()
                .err())
        .contains("dropped 1 row of " + more);
    assertThat(recommended("two_tower", events, "a", "--top=18", "--items", more))
        .contains("new-tin")
        .doesNotContain("new-rod");
    assertThat(recommended("two_tower", events, "b", "--top=18", "--items", more))
        .contains("new-rod")
        .doesNotContain("new-tin");
    try (Recommender model = Recommender.load(trained.resolve("two_tower"));
        Recommender larger =
            model.withItems(
                List.of(Map.of("product", "new-rod", "hobby", "fishing", "price", 40)))) {
      assertThat(model.itemColumns()).containsExactly("hobby", "price");
      assertThat(model.userColumns()).containsExactly("age");
      assertThat(
              larger
                  .recommendAll(
                      List.of(new Recommender.User(List.of("fishing-3"), Map.of("age", 30))), 18)
                  .get(0)
                  .items())
          .contains("new-rod");
    }
    Command.run(
            "recommend",
            trained.resolve("sasrec"),
            events,
            "--items",
            more,
            "--out",
            folder.resolve("top.csv"))
        .refused("only a two_tower");
    Command.run("export", trained.resolve("sasrec"), "--out", folder.resolve("m.onnx"))
        .refused("holds a recommender");
  }

  @Test
  void theProductOfTheVectorsIsTheScore() {
    Path run = trained.resolve("two_tower");
    Command.run("embed", run, "--out", folder.resolve("items.parquet")).succeeded();
    Command.run("embed", run, SHOP, "--out", folder.resolve("users.parquet")).succeeded();
    Command.run("recommend", run, SHOP, "--top=1", "--out", folder.resolve("top.parquet"))
        .succeeded();
    String product =
        IntStream.range(0, 64)
            .mapToObj(i -> "customer_%d * product_%1$d".formatted(i))
            .collect(Collectors.joining(" + "));
    List<Object> found =
        Command.sql(
                "SELECT count(*), max(abs(score - (%s))) FROM '%s/top.parquet' JOIN '%2$s/users.parquet' USING (customer) JOIN '%2$s/items.parquet' USING (product)"
                    .formatted(product, folder))
            .get(0);
    assertThat(found.get(0)).isEqualTo(300L);
    assertThat((Double) found.get(1)).isLessThan(1e-4);
  }

  @ParameterizedTest
  @CsvSource({"sasrec, 0", "sasrec, 16", "two_tower, 0", "two_tower, 16"})
  void oneAndThreeWorkersReachTheSameWeights(String type, int negatives) {
    TableRuns runs = runsOn(walks());
    String[] settings = {
      "model={type: "
          + type
          + ", embedding_dim: 8, max_length: 4, dropout: 0, negatives: "
          + negatives
          + "}",
      "optimizer={type: sgd, lr: 0.3}",
      "train.batch_size=7"
    };
    runs.train("one", ArrayUtils.add(settings, "cluster.replicas=1")).succeeded();
    runs.train("three", ArrayUtils.addAll(settings, "cluster.replicas=3", "train.accumulation=2"))
        .succeeded();
    assertThat(runs.parameters("three")).containsExactly(runs.parameters("one"), within(1e-4));
  }

  @Test
  void aResumedRunEndsAsAnUnbrokenOne() {
    TableRuns runs = runsOn(walks());
    String[] settings = {
      "schedule={type: warmup, length: 2}", "model.negatives=8", "train.epochs=3"
    };
    runs.train("whole", settings).succeeded();
    runs.train("broken", settings[0], settings[1]).succeeded();
    runs.resume("broken", settings).succeeded();
    assertThat(runs.parameters("broken")).isEqualTo(runs.parameters("whole"));
  }

  @Test
  void neitherTheOrderOfRowsNorTheSpellingOfTimesMatters() {
    List<String> rows = walks();
    runsOn(rows).train("plain").succeeded();
    double[] expected = runsOn(rows).parameters("plain");
    List<IntFunction<String>> spellings =
        List.of(
            time -> "%02d/%02d/2026".formatted(1 + time / 10 * 3 % 27, 1 + time / 90),
            time -> "2026-01-05T10:00:00.%03d+01:00".formatted(time),
            time -> Long.toString((1L << 60) + time),
            time -> "45123.%05d".formatted(time));
    for (IntFunction<String> spelling : spellings) {
      List<String> other =
          new ArrayList<>(rows.stream().map(row -> withTime(row, spelling)).toList());
      Collections.shuffle(other, new Random(0));
      other.addAll(List.of(",i1,1,kind1,20", "u1,,1,kind1,20", "u1,i1,,kind1,20"));
      String run = "run" + spellings.indexOf(spelling);
      assertThat(runsOn(other).train(run).succeeded().err())
          .contains("column \"who\"", "column \"what\"", "column \"when\"");
      assertThat(runsOn(other).parameters(run)).isEqualTo(expected);
    }
    TableRuns tied = runsOn(rows.stream().map(row -> withTime(row, time -> "5")).toList());
    tied.train("tied").succeeded();
    assertThat(tied.parameters("tied")).isEqualTo(expected);
  }

  private static String withTime(String row, IntFunction<String> spelling) {
    String[] cells = row.split(",", -1);
    cells[2] = spelling.apply(Integer.parseInt(cells[2]));
    return String.join(",", cells);
  }

  @Test
  void validationTakesLastEventsOrTheLatestPeriod() {
    TableRuns runs = runsOn(walks());
    assertThat(runs.train("last", "metrics=[hit_3, coverage_2]").succeeded().err())
        .contains("22 users to validate on", "popularity has val_hit_3", "val_coverage_2");
    assertThat(folder.resolve("last/report.html"))
        .content()
        .contains("Popularity gives", "hit rate at 3");
    long late =
        walks().stream()
            .filter(row -> Integer.parseInt(row.split(",", -1)[2]) >= 70)
            .map(row -> row.split(",", -1)[0])
            .distinct()
            .count();
    assertThat(
            runs.train("period", "data.split.time=when", "data.validation=0.06").succeeded().err())
        .contains(late + " users to validate on");
    assertThat(runs.train("none", "data.validation=0").succeeded().err()).doesNotContain("val_");
  }

  @Test
  void aTwoTowerTakesIdsThatAreMostlyNumbers() {
    List<String> rows =
        walks().stream().map(row -> row.replace(",i7,", ",85123A,").replace(",i", ",")).toList();
    assertThat(runsOn(rows).train("run", "model=two_tower").succeeded().err())
        .contains("\"kind\", of the item", "\"age\", of the user");
  }

  @Test
  void aUserWithVeryManyItemsMakesBatchesSmaller() {
    List<String> rows = new ArrayList<>(walks());
    IntStream.range(0, 1 << 15).forEach(item -> rows.add("robot,r%d,%1$d,,".formatted(item)));
    rows.add("robot,i0,99999,,");
    runsOn(rows).train("run", "train.steps_per_epoch=1", "train.batch_size=2").succeeded();
    assertThat(folder.resolve("run/model.json"))
        .content()
        .containsPattern("\"validation_batch_size\" *: *256");
    try (LoadedRecommender model = SavedModel.read(folder.resolve("run"), LoadedRecommender::of)) {
      assertThat(model.batchFor(10)).isEqualTo(LoadedRecommender.BATCH);
      assertThat(model.batchFor(Integer.MAX_VALUE)).isEqualTo(3);
    }
  }

  @Test
  void aModelThatLacksItsArchitectureIsRefused() throws IOException {
    Command.copy(trained.resolve("sasrec"), folder);
    Path file = folder.resolve("model.json");
    Command.write(
        file, ((ObjectNode) Json.parse(Files.readString(file))).without("architecture").toString());
    Command.run("recommend", folder, SHOP, "--out", folder.resolve("top.csv"))
        .refused("damaged", "architecture");
  }

  @Test
  void whatIsWrongIsNamed() {
    TableRuns runs = runsOn(walks());
    runs.train("run", "data.label=what").refused("data.label", "data.item");
    runs.train("run", "data.time=whenn").refused("\"whenn\"", "\"when\"");
    runs.train("run", "data.time=kind").refused("events.csv:2", "neither a number nor a date");
    runs.train("run", "task=nextitem").refused("must be next_item");
    runs.train("run", "task=null").refused("must be next_item");
    runs.train("run", "data.time=null").refused("numbers its rows");
    runs.train("run", "data.columns.what=category").refused("always ids");
    runs.train("run", "model=two_tower", "data.columns.kind={type: sequence, of: what}")
        .refused("data.columns.kind", "builds the histories itself");
    runs.train("run", "data.time=who").refused("three different columns");
    runs.train("run", "data.item_columns=[kind]").refused("two_tower");
    runs.train("run", "data.validation=other.csv").refused("lockstep evaluate");
    runs.train("run", "metrics=[auc]").refused("\"auc\"", "hit_K");
    runs.train("run", "train.folds=3").refused("train.folds does not go with");
    runs.train("run", "model.hidden=[8]").refused("unknown key");
    runsOn(List.of("a,x,1,,", "b,y,2,,")).train("run").refused("no user with two events");
    runsOn(List.of("a,x,1,,", "a,y,2026-01-02,,"))
        .train("run")
        .refused("events.csv:3", "mixes dates and numbers");
    runsOn(List.of("a,x,01/02/2026,,", "a,y,02/03/2026,,")).train("run").refused("data.order");
  }

  @Test
  void moreEpochsGoOnWithTheDefaultsThatTheRunBeganWith() throws IOException {
    TableRuns runs = runsOn(walks());
    runs.train("run").succeeded();
    runs.resume("run", "train.epochs=30").succeeded();
    assertThat(Command.history(folder.resolve("run"))).hasSize(30);
  }

  @Test
  void aUsersColumnThatNamesTheHeldOutItemTellsValidationNothing() throws IOException {
    List<String> rows = new ArrayList<>();
    Random random = new Random(0);
    for (int user = 0; user < 200; user++) {
      int last = random.nextInt(4);
      rows.addAll(
          List.of(
              "u%d,a,1,none,0".formatted(user),
              "u%d,b,2,none,0".formatted(user),
              "u%d,i%d,3,k%2$d,0".formatted(user, last)));
    }
    runsOn(rows)
        .train(
            "run",
            "model.type=two_tower",
            "data.user_columns=[kind]",
            "data.item_columns=[]",
            "data.validation_users=100",
            "metrics=[hit_1]",
            "train.epochs=10")
        .succeeded();
    assertThat(Command.lastEpoch(folder.resolve("run")).path("val_hit_1").asDouble())
        .isBetween(0.1, 0.45);
  }

  @Test
  void aServerTakesAUsersColumnsAndAHistoryAsText() {
    runsOn(walks().stream().map(row -> row.replaceAll("\\d+$", "\"[$0, 1]\"")).toList())
        .train(
            "run",
            "model.type=two_tower",
            "data.user_columns=[kind, age]",
            "data.item_columns=[]",
            "data.columns.age={type: tensor, shape: [2]}")
        .succeeded();
    try (LocalServer server = new LocalServer(folder.resolve("run"))) {
      String row = "{\"history\": %s, \"kind\": \"new\", \"age\": [25, 1]}";
      JsonNode answers =
          LocalServer.predictions(
              server.invoke(
                  "{\"instances\": [%s, %s]}"
                      .formatted(row.formatted("[\"i1\", \"i2\"]"), row.formatted("\"i1|i2\""))));
      assertThat(answers.at("/1/unknown").asInt()).isZero();
      assertThat(answers.at("/1/items")).hasSize(10).isEqualTo(answers.at("/0/items"));
      assertThat(server.metric("unseen_categories_total{column=\"kind\"}")).isEqualTo(2);
    }
  }

  @Test
  void aServerRefusesARecommenderWithNoFiniteScore() throws IOException {
    Command.copy(trained.resolve("sasrec"), folder);
    Path weights = folder.resolve("model.safetensors");
    try (Scope scope = Scope.open()) {
      Tensors all = Safetensors.read(weights).map(Tensor::copy);
      all.get("items.table.weight").fill(Double.POSITIVE_INFINITY);
      Safetensors.write(weights, all);
    }
    Path file = folder.resolve("model.json");
    Command.write(
        file,
        ((ObjectNode) Json.parse(Files.readString(file))).without("weights_crc32c").toString());
    assertThatThrownBy(() -> new LocalServer(folder).close()).hasMessageContaining("not finite");
  }

  @Test
  void laterTablesAreReadInTheOrderOfDayAndMonthThatTrainingFound() {
    runsOn(walks().stream().map(row -> withTime(row, time -> (1 + time / 4) + "/01/2026")).toList())
        .train("run")
        .succeeded();
    Function<String, String> top =
        dates -> {
          String[] words = dates.split(" ", -1);
          Path events =
              Command.write(
                  folder.resolve("later.csv"),
                  "who,what,when\nu,i1,%s\nu,i2,%s\n".formatted(words[0], words[1]));
          Path out = folder.resolve("top.csv");
          Object[] command = {"recommend", folder.resolve("run"), events, "--out", out};
          Command done =
              Command.run(
                  ArrayUtils.addAll(
                      command, (Object[]) Arrays.copyOfRange(words, 2, words.length)));
          return done.status() == 0
              ? Command.sql("SELECT * FROM '" + out + "'").toString()
              : done.err();
        };
    assertThat(top.apply("01/02/2026 02/01/2026")).isEqualTo(top.apply("2 1"));
    assertThat(top.apply("01/02/2026 02/01/2026 --set=data.order=month_first"))
        .isEqualTo(top.apply("1 2"))
        .isNotEqualTo(top.apply("2 1"));
    assertThat(top.apply("01/02/2026 01/20/2026")).contains("later.csv:3", "Set data.order");
  }

  @Test
  void theColumnsOfHeldOutEventsDoNotReachTheItemsTower() {
    String[] settings = {
      "model.type=two_tower",
      "data.item_columns=[kind]",
      "data.user_columns=[]",
      "data.validation=0.06"
    };
    List<String> rows = new ArrayList<>(walks());
    IntStream.range(0, 4).forEach(i -> rows.add("u%d,i%d,999,kind%%d,20".formatted(8, i)));
    List<double[]> weights = new ArrayList<>();
    for (int shift = 0; shift < 2; shift++) {
      int[] next = {shift};
      TableRuns runs =
          runsOn(
              rows.stream()
                  .map(row -> row.contains("%") ? row.formatted(next[0]++ % 4) : row)
                  .toList());
      runs.train("run" + shift, settings).succeeded();
      weights.add(runs.parameters("run" + shift));
    }
    assertThat(weights.get(1)).isEqualTo(weights.get(0));
  }

  @Test
  void newItemsThatTieAreNotAllHits() {
    Path events =
        new TableRuns(folder, JOB)
            .table(
                "asked.csv",
                "customer,product,bought,hobby,price,age",
                IntStream.range(0, 100),
                i -> "u%d,baking-3,1,baking,9,30\nu%1$d,new%1$d,2,baking,40,30".formatted(i));
    assertThat(
            TableRuns.scores(
                    Command.run(
                        "evaluate",
                        trained.resolve("two_tower"),
                        events,
                        "--json",
                        "--set=metrics=[hit_50]"))
                .get("hit_50"))
        .isBetween(0.3, 0.5);
  }

  @Test
  void heldOutEventsBreakNoTieOfPopularity() {
    List<String> rows = List.of("u,a,1,,", "u,b,2,,", "u,z,3,,", "v,c,1,,", "v,z,2,,");
    assertThat(runsOn(rows).train("run", "metrics=[mrr]").succeeded().err())
        .contains("popularity has val_mrr 0.5");
  }

  @Test
  void evaluatePlacesANewItemByWhatWasKnownBeforeItsHeldOutEvents() {
    List<Map<String, Double>> scores = new ArrayList<>();
    for (String later : List.of("baking", "fishing")) {
      Path events =
          Command.write(
              folder.resolve("asked.csv"),
              "customer,product,bought,hobby,price,age\na,new,2,baking,9,30\na,baking-3,3,baking,9,30\n"
                  + "b,baking-3,1,baking,9,30\nb,new,2,%s,9,30\n".formatted(later));
      scores.add(
          TableRuns.scores(
              Command.run("evaluate", trained.resolve("two_tower"), events, "--json")));
    }
    assertThat(scores.get(1)).isEqualTo(scores.get(0));
  }
}
