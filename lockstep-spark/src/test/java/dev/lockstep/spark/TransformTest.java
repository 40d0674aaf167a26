package dev.lockstep.spark;

import static dev.lockstep.spark.Local.SPARK;
import static dev.lockstep.spark.Local.chances;
import static dev.lockstep.spark.Local.quick;
import static dev.lockstep.spark.Local.with;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import dev.lockstep.model.Model;
import dev.lockstep.nn.Linear;
import dev.lockstep.nn.Module;
import dev.lockstep.tensor.Tensor;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Instant;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.functions;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class TransformTest {
  private static final String ZONE = "spark.sql.session.timeZone";
  private static final AtomicInteger CALLS = new AtomicInteger();

  private static final class Counted extends Module {
    private final Linear inner = child("inner", new Linear(1, 1));

    @Override
    public Tensor forward(Tensor x) {
      CALLS.incrementAndGet();
      return inner.forward(x);
    }
  }

  @Test
  void queriesRunTheModelOnBatchesWithTheAnswersOfSingleRows() {
    Dataset<Row> rows =
        SPARK.range(0, 3000, 1, 2).selectExpr("sin(id) as x", "int(sin(id) > 0) as label");
    LockstepModel model = quick().setEpochs(1).setModelFactory(config -> new Counted()).fit(rows);
    double[] batched = chances(model.transform(rows));
    for (UnaryOperator<Dataset<Row>> query :
        List.<UnaryOperator<Dataset<Row>>>of(
            all -> all,
            all -> all.where("prediction = 1 and x > -2").select("x"),
            all -> all.selectExpr("avg(if(prediction = label, 1, 0))"),
            all -> all.groupBy("prediction").count(),
            all -> all.selectExpr("input_file_name()", "prediction"),
            all -> all.where("x > 0.999 or prediction = 1").select("x"),
            all -> all.selectExpr("if(x > -0.9, prediction, 2)", "if(x > -0.9, probability, null)"),
            all -> all.selectExpr("sum(prediction) filter (where x > -0.9)"),
            all -> all.orderBy("prediction").limit(3))) {
      CALLS.set(0);
      query.apply(model.transform(rows)).collectAsList();
      assertThat(CALLS).as("batches of 1024 rows in two partitions").hasValue(4);
    }
    CALLS.set(0);
    model.transform(SPARK.createDataFrame(rows.collectAsList(), rows.schema())).collectAsList();
    assertThat(CALLS).as("for a long local list").hasValue(4);
    CALLS.set(0);
    Dataset<Row> groups = rows.groupBy("x").agg(functions.max("label").as("most"));
    assertThat(chances(model.transform(groups))).hasSize(3000);
    assertThat(CALLS).as("for an aggregate's results").hasValueBetween(3, 4);
    Dataset<Row> local = SPARK.createDataFrame(rows.takeAsList(50), rows.schema());
    assertThat(batched).startsWith(chances(model.transform(local)), within(1e-6));
  }

  @Test
  void underAConditionEachRowGetsItsOwnAnswerAndNoOtherIsPredicted() {
    Dataset<Row> rows =
        SPARK.range(0, 3000, 1, 2).selectExpr("id", "array(sin(id)) as x", "cos(id) as label");
    LockstepModel model = quick().setEpochs(1).setWorkers(1).setFeaturesCol("x").fit(rows);
    double[] all = Local.doubles(model.transform(rows), "prediction");
    Dataset<Row> holes = model.transform(rows.selectExpr("id", "if(id % 3 = 0, null, x) as x"));
    double[] expected =
        IntStream.range(0, all.length).mapToDouble(i -> i % 3 == 0 ? 7 : all[i]).toArray();
    for (String query :
        List.of(
            "case when id % 3 = 0 then 7d when id >= 0 then prediction else 0d end",
            "coalesce(if(id % 3 = 0, 7d, null), prediction)")) {
      assertThat(Local.doubles(holes.selectExpr(query + " as y"), "y"))
          .containsExactly(expected, within(1e-5));
    }
    assertThat(holes.where("id % 3 = 0 or prediction < 100").count()).isEqualTo(all.length);
    Dataset<Row> groups = rows.groupBy("id").agg(functions.first("x").as("x"));
    assertThat(model.transform(groups).select("id", "prediction").collectAsList())
        .hasSize(all.length)
        .allSatisfy(
            row -> assertThat(row.getDouble(1)).isCloseTo(all[(int) row.getLong(0)], within(1e-5)));
  }

  @Test
  void theLabelAndTheJobsColumnsAreFoundInAnyCase() {
    Dataset<Row> rows = Local.colours(50).toDF("x", "Colour", "Is.High");
    LockstepModel model =
        quick()
            .setLabelCol("`is.high`")
            .setSettings("model.type=mlp", "data.columns.COLOUR=ignore")
            .fit(rows);
    assertThat(model.getOrDefault(model.featureCols())).containsExactly("x");
    assertThat(model.getOrDefault(model.task())).isEqualTo("binary");
    assertThat(model.getOrDefault(model.batchSize())).isEqualTo(256);
  }

  @Test
  void timesAreReadInTheZoneOfTheSessionThatFitted(@TempDir Path folder) throws IOException {
    Dataset<Row> rows =
        SPARK
            .range(0, 96, 1, 2)
            .selectExpr("timestamp_seconds(id * 3600) as time", "int(id % 24 < 12) as label");
    LockstepModel[] model = new LockstepModel[1];
    with(ZONE, "Asia/Tokyo", () -> model[0] = quick().fit(rows));
    model[0].save(folder.resolve("run").toString());
    try (Model plain = Model.load(folder.resolve("run"))) {
      double atNine = plain.predict(Map.of("time", "1970-01-01 09:00")).probability();
      for (Object same :
          List.of(
              Instant.EPOCH,
              new java.sql.Timestamp(0),
              Instant.EPOCH.atZone(ZoneId.of("America/Lima")),
              Instant.EPOCH.atOffset(ZoneOffset.ofHours(2)),
              "1970-01-01T00:00:00.000Z",
              "1970-01-01 05:30:00+05:30")) {
        assertThat(plain.predict(Map.of("time", same)).probability())
            .as("%s", same)
            .isEqualTo(atNine);
      }
      for (String zone : List.of("Asia/Tokyo", "America/Lima")) {
        with(
            ZONE,
            zone,
            () -> assertThat(chances(model[0].transform(rows))[0]).isCloseTo(atNine, within(1e-6)));
      }
    }
  }

  @Test
  void aModelOfClockTimesReadsTimestampsAsTheSessionShowsThem() {
    Dataset<Row> rows =
        SPARK
            .range(0, 96, 1, 2)
            .selectExpr(
                "timestampadd(hour, id, timestamp_ntz'1582-10-08 00:00') as time",
                "int(id % 24 < 12) as label");
    LockstepModel model = quick().fit(rows);
    with(
        ZONE,
        "+09:00",
        () ->
            assertThat(chances(model.transform(rows.selectExpr("timestamp(time) as time"))))
                .containsExactly(chances(model.transform(rows))));
  }
}
