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
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.UnaryOperator;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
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
            all -> all.orderBy("prediction").limit(3))) {
      CALLS.set(0);
      query.apply(model.transform(rows)).collectAsList();
      assertThat(CALLS).as("batches of 1024 rows in two partitions").hasValue(4);
    }
    CALLS.set(0);
    model.transform(SPARK.createDataFrame(rows.collectAsList(), rows.schema())).collectAsList();
    assertThat(CALLS).as("for a long local list").hasValue(4);
    Dataset<Row> local = SPARK.createDataFrame(rows.takeAsList(50), rows.schema());
    assertThat(batched).startsWith(chances(model.transform(local)), within(1e-6));
  }

  @Test
  void theLabelAndTheJobsColumnsAreFoundInAnyCase() {
    Dataset<Row> rows = Local.colours(50).toDF("x", "Colour", "Is.High");
    LockstepModel model =
        quick().setLabelCol("`is.high`").setSettings("data.columns.COLOUR=ignore").fit(rows);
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
