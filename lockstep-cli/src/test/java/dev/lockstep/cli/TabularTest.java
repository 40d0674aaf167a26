package dev.lockstep.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import com.fasterxml.jackson.databind.JsonNode;
import dev.lockstep.internal.Json;
import dev.lockstep.jobs.internal.settings.JobText;
import dev.lockstep.jobs.internal.settings.JobYaml;
import dev.lockstep.jobs.internal.table.ReadingProgress;
import dev.lockstep.jobs.internal.training.JobDraft;
import dev.lockstep.model.Model;
import dev.lockstep.tensor.Safetensors;
import java.io.IOException;
import java.nio.charset.Charset;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.LocalDate;
import java.util.AbstractList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Random;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** From a raw file to predictions. */
class TabularTest {
  private static final String HEADER = "id,age,city,tags,joined,visits,plan\n";
  private static final String QUICK =
      "model: {hidden: [8], embedding_dim: 2}\noptimizer: {lr: 0.03}\ntrain: {epochs: 6, batch_size: 50}\n";

  @TempDir Path folder;
  Path run;
  Path table;
  String rows;

  @BeforeEach
  void writeTable() {
    Random random = new Random(0);
    rows =
        IntStream.range(0, 300)
            .mapToObj(
                i -> {
                  double age = 20 + random.nextInt(160) / 4.0;
                  return String.join(
                      ",",
                      String.format(Locale.ROOT, "%05d", i),
                      i % 50 == 7 ? "NA" : "" + age,
                      List.of("K\u00f6ln", "Oslo", "=cmd").get(i % 3),
                      List.of("a|b", "b", "c|a", "").get(i % 4),
                      LocalDate.ofEpochDay(19_000L + i).toString(),
                      "" + (long) Math.exp(2 + 2 * random.nextGaussian()),
                      age > 40 ? "paid\n" : "free\n");
                })
            .collect(Collectors.joining());
    table = Command.write(folder.resolve("users.csv"), HEADER + rows);
    run = folder.resolve("run");
  }

  private Command train(String data, Object... flags) {
    Path job = Command.write(folder.resolve("job.yaml"), "data: {" + data + "}\n" + QUICK);
    return Command.run(
        Stream.concat(Stream.of("train", job, "--out", run, "--overwrite"), Arrays.stream(flags))
            .toArray());
  }

  private Command train() {
    return train("train: users.csv, label: plan");
  }

  private JsonNode evaluate(Path data) throws IOException {
    return Json.MAPPER.readTree(Command.run("evaluate", run, data, "--json").succeeded().out());
  }

  private byte[] weights() throws IOException {
    return Files.readAllBytes(run.resolve("model.safetensors"));
  }

  @Test
  void theSchemaIsShownAndADraftedJobTrainsTheSameModel() throws IOException {
    assertThat(train().succeeded().err())
        .containsPattern("age +numeric, mean")
        .containsPattern("city +category, 3 values")
        .containsPattern("tags +multi_category, 3 values")
        .containsPattern("joined +date")
        .containsPattern("visits +numeric, log")
        .contains(
            "\"paid\" as the positive class",
            "column \"id\" is all unique",
            "a constant predictor has")
        .doesNotContain("no better");
    byte[] inferred = weights();
    String draft = Command.run("init", table, "--label", "plan").succeeded().out();
    Path job =
        Command.write(
            folder.resolve("elsewhere/job.yaml"),
            draft.replace("model: {type: ensemble}\n", QUICK));
    Command.run("train", job, "--out", run, "--overwrite").succeeded();
    assertThat(weights()).isEqualTo(inferred);
    assertThat(evaluate(table).get("auc").asDouble()).isGreaterThan(0.97);
  }

  @Test
  void aDraftShowsNamesInAnyScriptAndEscapesWhatCannotBePrinted() {
    List<String> names = List.of("größe", "年齢😀", "a\u202eb");
    String header = "id," + String.join(",", names) + ",joined,visits,plan\n";
    Command.write(table, header + rows.replace("paid", "zählt"));

    String draft = JobDraft.of(table, "plan", List.of(), notice -> {}, ReadingProgress.NONE);

    assertThat(JobYaml.printable(draft, UTF_8)).contains("größe", "年齢😀", "zählt", "a\\u202eb");
    assertThat(JobYaml.printable(draft, StandardCharsets.US_ASCII)).isASCII();
    for (Charset charset : List.of(UTF_8, StandardCharsets.US_ASCII)) {
      JsonNode job = new JobText("draft", JobYaml.printable(draft, charset)).tree();
      assertThat(job.at("/data/columns").fieldNames()).toIterable().containsAll(names);
    }
  }

  @Test
  void aListOfTinyAndHugeNumbersIsLearntAsPlainColumnsAreAlsoFromADraft() throws IOException {
    Path lists = folder.resolve("lists.parquet");
    Command.parquet(
        lists,
        "SELECT [0.02 + i % 3 / 100, 5e4 + 1e4 * sin(i), 7, if(i % 50 = 0, 3, 0)] AS x, i % 3 AS y FROM range(300) t(i)");
    assertThat(train("train: lists.parquet, label: y").succeeded().err())
        .contains("tensor [4], standardised");
    assertThat(evaluate(lists).get("accuracy").asDouble()).isEqualTo(1);
    JsonNode column = Json.parse(Files.readString(run.resolve("model.json"))).at("/columns/0");
    assertThat(List.of("/mean/2", "/deviation/2", "/mean/3", "/deviation/3"))
        .as("a constant is centred, and what is mostly 0 keeps its zeros")
        .map(place -> column.at(place).asDouble())
        .containsExactly(7.0, 1.0, 0.0, 3.0);

    byte[] inferred = weights();
    String draft = Command.run("init", lists, "--label", "y").succeeded().out();
    Path job =
        Command.write(
            folder.resolve("draft.yaml"), draft.replace("model: {type: ensemble}\n", QUICK));
    Command.run("train", job, "--out", run, "--overwrite").succeeded();
    assertThat(weights()).isEqualTo(inferred);
    assertThat(train("train: lists.parquet, label: y, columns: {x: tensor}").succeeded().err())
        .doesNotContain("standardised");
  }

  @Test
  void theSameTableInAnyFormGivesTheSameModel() throws IOException {
    train().succeeded();
    byte[] expected = weights();
    String typed =
        "SELECT * FROM read_csv('"
            + table
            + "', nullstr = ['NA', ''], types = {'id': 'VARCHAR', 'age': 'FLOAT'})";
    Command.parquet(folder.resolve("a.bin"), typed);
    Command.sql("COPY (" + typed + ") TO '" + folder.resolve("b.jsonl.gz") + "' (FORMAT json)");
    String german =
        (HEADER + rows)
            .replace(",", " ; ")
            .replaceAll("(\\d)\\.(\\d)", "$1,$2")
            .replaceAll("(\\d{4})-(\\d\\d)-(\\d\\d)", "$3.$2.$1")
            .replace("\n", ";;\r\n");
    Files.writeString(
        folder.resolve("c.txt"),
        "Kunden 2024;;;;;;\r\n;;;;;;\r\n" + german,
        Charset.forName("windows-1252"));
    Files.writeString(
        folder.resolve("d.tsv"), (HEADER + rows).replace(',', '\t'), StandardCharsets.UTF_16);
    Command.write(folder.resolve("e.data"), "|junk\n" + rows);
    for (String data :
        List.of(
            "a.bin",
            "b.jsonl.gz",
            "c.txt, encoding: cp1252",
            "'d.*'",
            "e.data, names: [" + HEADER.strip() + "]")) {
      train("label: plan, train: " + data).succeeded();
      assertThat(weights()).as(data).isEqualTo(expected);
    }
  }

  @Test
  void predictionsKeepTheirOrderAndTextAndMatchThoseFromJava() throws IOException {
    train().succeeded();
    Path fresh =
        Command.write(
            folder.resolve("new.csv"),
            "visits;joined;tags;city;age;it's \"x\"\n3;2024-02-03;b|z;Paris;59,5;007\n;;a;=cmd;21;-1,50\n");
    Path out = folder.resolve("out/p.csv");
    assertThat(
            Command.run(
                    "predict",
                    run,
                    fresh,
                    "--out",
                    out,
                    "--keep",
                    "city",
                    "--keep",
                    "it's \"x\"",
                    "--all-probabilities")
                .succeeded()
                .err())
        .contains("column \"city\": 1 row with a category that was rare or unseen");
    List<String> lines = Files.readAllLines(out);
    assertThat(lines)
        .hasSize(3)
        .first()
        .isEqualTo(
            "city,\"it's \"\"x\"\"\",prediction,probability,probability_free,probability_paid");
    assertThat(lines.get(1)).startsWith("Paris,007,paid,");
    assertThat(lines.get(2)).startsWith("'=cmd,\"-1,50\",free,");
    Command.run("predict", run, fresh, "--out", out, "--keep", "city", "--raw").succeeded();
    assertThat(Files.readAllLines(out).get(2)).startsWith("=cmd,");

    Command.run(
            "predict",
            run,
            fresh,
            "--out",
            folder.resolve("p.parquet"),
            "--keep",
            "city,it's \"x\"")
        .succeeded();
    List<Object> first =
        Command.sql(
                "SELECT city, \"it's \"\"x\"\"\", probability FROM '"
                    + folder.resolve("p.parquet")
                    + "'")
            .get(0);
    assertThat(first).startsWith("Paris", "007");
    try (Model model = Model.load(run)) {
      Map<String, Object> row =
          Map.of(
              "age",
              59.5,
              "city",
              "Paris",
              "tags",
              List.of("b", "z"),
              "joined",
              LocalDate.of(2024, 2, 3),
              "visits",
              3);
      assertThat(IntStream.range(0, 200).parallel().mapToObj(i -> model.predict(row)))
          .allSatisfy(
              prediction -> {
                assertThat(prediction.label()).isEqualTo("paid");
                assertThat(prediction.probability()).isCloseTo((double) first.get(2), within(1e-6));
                assertThat(prediction.unknownCategories()).containsExactly("city", "tags");
              });
      assertThatThrownBy(() -> model.predict(Map.of("Age", 1)))
          .hasMessageContainingAll("\"age\"", "Did you mean \"Age\"?");
      List<Map<String, Object>> closesTheModelMidway =
          new AbstractList<>() {
            @Override
            public Map<String, Object> get(int index) {
              if (index == 1) {
                model.close();
              }
              return row;
            }

            @Override
            public int size() {
              return 2;
            }
          };
      assertThat(model.predict(closesTheModelMidway)).hasSize(2);
    }
  }

  @Test
  void aRegressionAnswersInTheUsersUnitsAndRowsWithoutALabelAreCounted() throws IOException {
    Command.write(
        table,
        "x,price\n"
            + IntStream.range(0, 300)
                .mapToObj(
                    i ->
                        i % 30 + "," + (i % 100 == 0 ? "-1.0" : 1_000_000 + 1000 * (i % 30)) + "\n")
                .collect(Collectors.joining()));
    assertThat(
            train(
                    "train: users.csv, label: price, columns: {price: {missing: -1}}",
                    "--set",
                    "train.epochs=40")
                .succeeded()
                .err())
        .contains("dropped 3 rows with no label");
    JsonNode scores = evaluate(table);
    assertThat(scores.get("rows").asInt()).isEqualTo(297);
    assertThat(scores.get("constant_rmse").asDouble()).isCloseTo(8650, within(100.0));
    assertThat(scores.get("rmse").asDouble()).isLessThan(2000);
    try (Model model = Model.load(run)) {
      assertThat(model.predict(Map.of("x", "10")).value()).isCloseTo(1_010_000, within(2000.0));
    }
  }

  @Test
  void columnsAreFittedOnTrainingRowsAndALateValueKeepsItsMeaning() throws IOException {
    Command.write(
        table,
        "x,code,same,plan\n"
            + "0,12345678901234567,5,0\n0,12345678901234568,5,1\n".repeat(30_000)
            + "2.7,12345678901234567,5,1\n");
    Command.write(folder.resolve("later.csv"), "plan,x,code,same\n1,1000000,other,5\n");
    assertThat(
            train(
                    "train: users.csv, validation: later.csv, label: plan",
                    "--set",
                    "train={epochs: 1, steps_per_epoch: 1}")
                .succeeded()
                .err())
        .contains("\"same\" is constant");
    JsonNode columns = Json.MAPPER.readTree(run.resolve("model.json").toFile()).get("columns");
    assertThat(columns.at("/0/mean").asDouble()).isCloseTo(2.7 / 60_001, within(1e-9));
    assertThat(columns.at("/1/values").toString())
        .isEqualTo("[\"12345678901234567\",\"12345678901234568\"]");
  }

  @Test
  void theIdForUnseenValuesIsTrainedEvenWhereNoValueIsRare() {
    train("train: users.csv, label: plan", "--set", "optimizer.lr=0").succeeded();
    float[] untrained =
        Safetensors.read(run.resolve("model.safetensors"))
            .get("table.weight")
            .select(0, 0)
            .toFloatArray();
    train().succeeded();
    assertThat(
            Safetensors.read(run.resolve("model.safetensors"))
                .get("table.weight")
                .select(0, 0)
                .toFloatArray())
        .isNotEqualTo(untrained);
  }

  @Test
  void aClassWhoseRowsAreAllHeldOutIsStillAClass() {
    Command.write(table, "x,plan\n1,a\n2,b\n3,c\n4,d\n");
    assertThat(train("train: users.csv, validation: 0.5, label: plan").succeeded().err())
        .contains("4 classes");
  }

  @Test
  void aModelThatLosesToAConstantIsCalledOut() {
    Command.write(
        folder.resolve("opposite.csv"),
        HEADER + rows.replace("paid", "x").replace("free", "paid").replace("x\n", "free\n"));
    assertThat(
            train("train: users.csv, validation: opposite.csv, label: plan, positive: free")
                .succeeded()
                .err())
        .contains("\"free\" as the positive class", "no better than a constant predictor: its auc");
  }

  @ParameterizedTest
  @ValueSource(strings = {"mlp", "wide_deep", "deepfm", "dcn", "dlrm", "linear"})
  void everyRecommenderLearnsAnInteractionThatALinearModelCannot(String type) throws IOException {
    Random random = new Random(1);
    Command.write(
        table,
        "user_id,item_id,click\n"
            + random
                .ints(3000, 0, 144)
                .mapToObj(i -> i / 12 + "," + i % 12 + "," + (i / 12 + i) % 2 + "\n")
                .collect(Collectors.joining()));
    String model =
        type.equals("linear")
            ? "{hidden: []}"
            : "{type: " + type + ", hidden: [16], embedding_dim: 4}";
    assertThat(
            train(
                    "train: users.csv, validation: 0.2, label: click, group: user_id",
                    "--set",
                    "model=" + model)
                .succeeded()
                .err())
        .contains("look like ids");
    double auc = Command.lastEpoch(run).get("val_group_auc").asDouble();
    assertThat(auc).isBetween(type.equals("linear") ? 0 : 0.99, type.equals("linear") ? 0.6 : 1);
    assertThat(evaluate(table).get("group_auc").asDouble()).isCloseTo(auc, within(0.15));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
      00300,old,Oslo,b,2024-01-01,1,free | users.csv:302, column "age": "old" is not a number
      00300,30,Oslo,b,2024-01-01,1 | users.csv:302: the row has 6 fields, but the header has 7
      00300,30,Oslo,b,soon,1,free | users.csv:302, column "joined": "soon" is not a date
      00300,30,Oslo,b,01/02/2024,1,free | could have the day or the month first
      """)
  void aBadRowIsNamedByFileLineAndColumn(String row, String message) {
    Command.write(table, HEADER + rows + row + "\n");
    train().refused(message);
  }

  @Test
  void whatIsAmbiguousOrEmptyNamesTheSetting() {
    Command.write(table, "x,plan\n\"1,234\",a\n\"2,500\",b\n");
    train().refused("users.csv:2", "\"1,234\"", "data.decimal");
    train("train: users.csv, label: plan", "--set", "data.decimal=.").succeeded();
    Command.write(table, "");
    train().refused("users.csv is empty");
    Command.write(table, HEADER);
    train().refused("has no rows");
  }

  @Test
  void badInputToASavedModelIsRefusedAndLeavesNoFile() throws IOException {
    train().succeeded();
    Path other = Command.write(folder.resolve("other.csv"), HEADER + rows.replace("paid", "paid."));
    Command.run("evaluate", run, other)
        .refused(
            "other.csv:",
            "\"paid.\" is not among those seen in training (\"free\", \"paid\")",
            "data.label_map");
    Command.run("evaluate", run, other, "--set", "data.label_map={paid.: paid}").succeeded();

    Path out = Command.write(folder.resolve("out/p.csv"), "earlier");
    Command.write(other, HEADER + rows.repeat(5) + "1,old,,,,,\n");
    Command.run("predict", run, other, "--out", out).refused("other.csv:1502, column \"age\"");
    Command.run("predict", run, other, "--out", out.resolveSibling("p.parquet"))
        .refused("other.csv:1502");
    Command.run("predict", run, table, "--out", table).refused("is the input");
    Command.write(other, HEADER.replace("age", "prediction") + rows);
    Command.run("predict", run, other, "--out", out).refused("has no column \"age\"");
    Command.run("predict", run, other, "--out", out, "--keep", "prediction")
        .refused("two columns named \"prediction\"");
    assertThat(out.getParent().toFile().list()).containsExactly("p.csv");
    assertThat(out).hasContent("earlier");

    byte[] weights = weights();
    weights[weights.length - 2] ^= 1;
    Files.write(run.resolve("model.safetensors"), weights);
    Command.run("evaluate", run, table).refused("model.safetensors is damaged");
    Command.write(run.resolve("model.json"), "{\"format\": 1, \"architecture\": 7}");
    Command.run("evaluate", run, table).refused("model.json is damaged");
  }

  @Test
  void severalLabelsAreLearntScoredAndPredictedTogether() throws IOException {
    String data = "train: users.csv, validation: 0.2, label: [plan, city]";
    assertThat(train(data, "--set=model=", "--set=optimizer=").succeeded().err())
        .contains("val_plan_auc", "val_city_accuracy");
    assertThat(evaluate(table).get("plan_auc").asDouble()).isGreaterThan(0.95);
    Path out = folder.resolve("p.csv");
    Command.run("predict", run, table, "--out", out).succeeded();
    assertThat(Files.readAllLines(out))
        .hasSize(301)
        .first()
        .isEqualTo("prediction_plan,probability_plan,prediction_city,probability_city");
    train("train: users.csv, label: [plan, plan]").refused("data.label has a name twice");
    train("train: users.csv, label: [plan, city], positive: paid").refused("positive");
  }
}
