package dev.lockstep.spark;

import static dev.lockstep.spark.Local.chances;
import static dev.lockstep.spark.Local.frame;
import static dev.lockstep.spark.Local.quick;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import com.fasterxml.jackson.databind.JsonNode;
import dev.lockstep.internal.Json;
import dev.lockstep.model.Model;
import dev.lockstep.model.Prediction;
import dev.lockstep.tensor.Safetensors;
import dev.lockstep.tensor.Scope;
import dev.lockstep.tensor.Tensors;
import java.io.IOException;
import java.math.BigDecimal;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.time.LocalDate;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.IntFunction;
import org.apache.spark.ml.feature.StringIndexer;
import org.apache.spark.ml.linalg.Vectors;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ColumnsTest {
  private static JsonNode saved(LockstepModel model, Path run) throws IOException {
    model.save(run.toString());
    return Json.parse(Files.readString(run.resolve("model.json")));
  }

  @Test
  void everyTypeIsEncodedAsTheCoreEncodesIt(@TempDir Path folder) throws IOException {
    List<Map<String, Object>> raw = new ArrayList<>();
    for (int i = 0; i < 60; i++) {
      Map<String, Object> row = new LinkedHashMap<>();
      row.put("user_id", 16_777_216L + i % 2);
      row.put("price", new BigDecimal("1.25"));
      row.put("a.b`c", i % 7 == 0 ? null : i * 0.5f);
      row.put("member", i % 3 == 0);
      row.put("zone", "0" + i % 4);
      row.put("day", LocalDate.of(2024, 1, 1).plusDays(i));
      row.put("time", Instant.ofEpochSecond(1_700_000_000L + 5000L * i));
      row.put("pair", List.of(i * 0.1, -1.0));
      row.put("grid", List.of(List.of(i, 1), List.of(2, 3)));
      row.put("tags", List.of("x", "y", "z").subList(0, i % 4));
      row.put("label", i % 5 < 2 ? "stay" : "leave");
      raw.add(row);
    }
    Dataset<Row> rows =
        frame(
            "user_id long, price decimal(5,2), `a.b``c` float, member boolean, zone string, day date, time timestamp, pair array<double>, grid array<array<int>>, tags array<string>, label string",
            raw.stream().map(row -> RowFactory.create(row.values().toArray())));
    LockstepModel model = quick().fit(rows);
    JsonNode columns = saved(model, folder.resolve("run")).path("columns");
    assertThat(columns.findValuesAsText("type"))
        .containsExactly(
            "category",
            "numeric",
            "numeric",
            "numeric",
            "category",
            "date",
            "date",
            "tensor",
            "tensor",
            "multi_category");
    assertThat(columns.at("/0/values")).hasToString("[\"16777216\",\"16777217\"]");
    assertThat(columns.at("/1/mean").asDouble()).isEqualTo(1.25);
    assertThat(columns.at("/8/shape")).hasToString("[2,2]");

    List<Row> answered = model.transform(rows).collectAsList();
    try (Model plain = Model.load(folder.resolve("run"))) {
      List<Prediction> expected = plain.predict(raw);
      for (int i = 0; i < raw.size(); i++) {
        assertThat(answered.get(i).<Long>getAs("user_id")).isEqualTo(raw.get(i).get("user_id"));
        assertThat(answered.get(i).<BigDecimal>getAs("price")).isEqualByComparingTo("1.25");
        assertThat(answered.get(i).<String>getAs("prediction")).isEqualTo(expected.get(i).label());
        assertThat(answered.get(i).<org.apache.spark.ml.linalg.Vector>getAs("probability").apply(1))
            .isCloseTo(expected.get(i).probability(), within(1e-5));
      }
    }
  }

  @ParameterizedTest
  @CsvSource({"3, 0.5", "3, 200", "5000, 0.5"})
  void aDenseVectorAndItsSparseTwinTrainAndPredictAlike(
      int size, double value, @TempDir Path folder) throws IOException {
    List<Row> mixed = new ArrayList<>();
    List<Row> arrays = new ArrayList<>();
    for (int i = 0; i < 40; i++) {
      int place = i / 2 % 2 * (size - 1);
      org.apache.spark.ml.linalg.Vector sparse =
          Vectors.sparse(size, new int[] {place}, new double[] {value});
      mixed.add(
          RowFactory.create(i % 2 == 0 ? sparse : sparse.toDense(), (double) Math.min(place, 1)));
      // Nested arrays are stored whole, whatever they hold.
      arrays.add(
          RowFactory.create(
              List.of(Arrays.stream(sparse.toArray()).boxed().toList()),
              (double) Math.min(place, 1)));
    }
    Dataset<Row> rows = Local.vectors(mixed);
    LockstepModel model = quick().fit(rows);
    assertThat(Local.weights(model, folder))
        .containsExactly(
            Local.weights(
                quick()
                    .setJob("data: {columns: {features: {type: tensor, standardize: true}}}")
                    .fit(frame("features array<array<double>>, label double", arrays.stream())),
                folder));
    double[] before = chances(model.transform(rows));
    assertThat(before[0]).isCloseTo(before[1], within(1e-7)).isLessThan(before[2]);
    model.save(folder.resolve("run").toString());
    assertThat(chances(LockstepModel.load(folder.resolve("run").toString()).transform(rows)))
        .containsExactly(before);
  }

  @Test
  void statisticsOfManyPartitionsAreThoseOfOne(@TempDir Path folder) throws IOException {
    Dataset<Row> rows =
        Local.SPARK
            .range(0, 2000, 1, 70)
            .selectExpr(
                "exp(id / 100) % 1000 + if(id % 97 = 0, 1e6, 0) as heavy",
                "cast(id * id % 151 as string) as kind",
                "cast(id as string) as serial",
                "array(id * 1000, if(id % 9 = 0, id, 0), 7) as list",
                "sqrt(id) as label");
    JsonNode many = saved(quick().setEpochs(1).fit(rows), folder.resolve("many"));
    JsonNode one = saved(quick().setEpochs(1).fit(rows.coalesce(1)), folder.resolve("one"));
    assertThat(many.path("columns").findValuesAsText("name"))
        .containsExactly("heavy", "kind", "list");
    for (String part : List.of("columns", "label")) {
      assertThat(
              many.path(part)
                  .equals(
                      (a, b) ->
                          a.equals(b)
                                  || (a.isDouble()
                                      && Math.abs(a.asDouble() / b.asDouble() - 1) < 1e-12)
                              ? 0
                              : 1,
                      one.path(part)))
          .as("%s and %s", many.path(part), one.path(part))
          .isTrue();
    }
  }

  @Test
  void theColumnThatALabelWasIndexedFromIsLeftOut() {
    Dataset<Row> people =
        Local.colours(200).selectExpr("x", "colour", "if(label = 1, 'high', 'low') as income");
    Dataset<Row> indexed =
        new StringIndexer()
            .setInputCol("income")
            .setOutputCol("label")
            .fit(people)
            .transform(people);
    LockstepModel[] model = new LockstepModel[1];
    assertThat(Local.printedBy(() -> model[0] = quick().fit(indexed)))
        .containsPattern("WARN .* - column \"income\" is one-to-one with the classes")
        .doesNotContain("epoch 1/2");
    assertThat(model[0].transform(people.drop("income")).collectAsList()).hasSize(200);
  }

  @Test
  void aFitFromAnEarlierModelKeepsItsEncodersAndGivesNewValuesNewRows(@TempDir Path folder)
      throws IOException {
    IntFunction<Dataset<Row>> plansFrom =
        first ->
            Local.SPARK
                .range(0, 240, 1, 2)
                .selectExpr("id % 6 + " + first + " as n", "id")
                .selectExpr(
                    "char(97 + n) as plan",
                    "array(sin(id) + n / 99, 5d) as pair",
                    "n % 2 as label");
    LockstepModel january = quick().setBatchSize(30).fit(plansFrom.apply(1));
    JsonNode before = saved(january, folder.resolve("january")).path("columns");
    Dataset<Row> known = plansFrom.apply(1);
    for (String init : List.of("january", "january/model.safetensors")) {
      LockstepModel february =
          quick()
              .setSettings("model.init=" + folder.resolve(init), "optimizer={type: sgd, lr: 1e-9}")
              .fit(plansFrom.apply(0).selectExpr("*", "1 as later"));
      assertThat(chances(february.transform(known)))
          .containsExactly(chances(january.transform(known)), within(1e-6));
      JsonNode after = saved(february, folder.resolve("from" + init.length())).path("columns");
      assertThat(after.at("/0/values")).hasToString("[\"b\",\"c\",\"d\",\"e\",\"f\",\"g\",\"a\"]");
      assertThat(after.get(1)).isEqualTo(before.get(1));
    }
  }

  @Test
  void aFitWithMoreClassesTakesOverAllButTheLastLayer(@TempDir Path folder) throws IOException {
    IntFunction<Dataset<Row>> ofClasses =
        count ->
            Local.SPARK
                .range(0, 60, 1, 2)
                .selectExpr("sin(id) as x", "id % " + count + " as label");
    saved(quick().fit(ofClasses.apply(2)), folder.resolve("two"));
    String init = "model.init={from: '" + folder.resolve("two") + "', partial: true}";
    saved(
        quick().setSettings(init, "optimizer.lr=0").fit(ofClasses.apply(3)),
        folder.resolve("three"));

    try (Scope scope = Scope.open()) {
      Tensors before = Safetensors.read(folder.resolve("two/model.safetensors"));
      Tensors after = Safetensors.read(folder.resolve("three/model.safetensors"));
      assertThat(after.get("deep.0.weight").toDoubleArray())
          .isEqualTo(before.get("deep.0.weight").toDoubleArray());
      assertThat(after.asMap().values())
          .anyMatch(bias -> Arrays.equals(bias.shape(), new long[] {3}));
    }
  }

  @Test
  void severalLabelsGetColumnsOfTheirOwn(@TempDir Path folder) throws IOException {
    Dataset<Row> rows =
        Local.colours(600).selectExpr("x", "colour", "label = 1 as high", "100 + 10 * x as cost");
    LockstepModel model =
        quick()
            .setLabelCols("high", "cost")
            .setEpochs(10)
            .setBatchSize(64)
            .setValidationFraction(0.2)
            .fit(rows);
    assertThat(model.history().get(9).get("val_high_auc")).isGreaterThan(0.98);
    assertThat(model.history().get(9).get("val_cost_rmse")).isLessThan(2);
    Row first = model.transform(rows).first();
    assertThat(first.schema().fieldNames())
        .endsWith("prediction_high", "probability_high", "rawPrediction_high", "prediction_cost");
    model.save(folder.resolve("run").toString());
    try (Model plain = Model.load(folder.resolve("run"))) {
      Prediction expected = plain.predict(Map.of("x", first.get(0), "colour", first.get(1)));
      assertThat(first.<Double>getAs("prediction_cost"))
          .isCloseTo(expected.of("cost").value(), within(1e-3));
      assertThat(first.<Boolean>getAs("prediction_high")).hasToString(expected.of("high").label());
    }
  }
}
