package dev.lockstep.spark;

import static dev.lockstep.spark.Local.SPARK;
import static dev.lockstep.spark.Local.doubles;
import static dev.lockstep.spark.Local.with;
import static org.apache.spark.sql.functions.col;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import java.io.IOException;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.apache.spark.ml.Estimator;
import org.apache.spark.ml.Model;
import org.apache.spark.ml.Pipeline;
import org.apache.spark.ml.PipelineModel;
import org.apache.spark.ml.PipelineStage;
import org.apache.spark.ml.attribute.Attribute;
import org.apache.spark.ml.attribute.AttributeGroup;
import org.apache.spark.ml.attribute.NominalAttribute;
import org.apache.spark.ml.classification.LogisticRegression;
import org.apache.spark.ml.evaluation.BinaryClassificationEvaluator;
import org.apache.spark.ml.evaluation.MulticlassClassificationEvaluator;
import org.apache.spark.ml.evaluation.RegressionEvaluator;
import org.apache.spark.ml.feature.IndexToString;
import org.apache.spark.ml.feature.StringIndexer;
import org.apache.spark.ml.feature.StringIndexerModel;
import org.apache.spark.ml.feature.VectorAssembler;
import org.apache.spark.ml.linalg.Vector;
import org.apache.spark.ml.linalg.Vectors;
import org.apache.spark.ml.param.Param;
import org.apache.spark.ml.param.ParamMap;
import org.apache.spark.ml.param.Params;
import org.apache.spark.ml.regression.LinearRegression;
import org.apache.spark.ml.tuning.CrossValidator;
import org.apache.spark.ml.tuning.CrossValidatorModel;
import org.apache.spark.ml.tuning.TrainValidationSplit;
import org.apache.spark.ml.tuning.TrainValidationSplitModel;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.functions;
import org.apache.spark.sql.streaming.StreamingQuery;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.EnumSource;

/** Each program runs with Spark's own estimators, which shows that it is right, and with ours. */
@ParameterizedClass
@EnumSource
record OracleTest(OracleTest.Library library) {
  enum Library {
    SPARK,
    LOCKSTEP
  }

  private static final Map<Library, Model<?>> BINARY = new EnumMap<>(Library.class);

  private Estimator<?> classifier() {
    return library == Library.SPARK ? new LogisticRegression().setMaxIter(6) : ours();
  }

  private Estimator<?> regressor() {
    return library == Library.SPARK ? new LinearRegression() : ours().setEpochs(30);
  }

  private static LockstepEstimator ours() {
    return Local.quick()
        .setWorkers(1)
        .setEpochs(8)
        .setBatchSize(60)
        .setSettings("model.hidden=[32]", "optimizer.lr=0.03");
  }

  /** The label is 1 where the first of two features is above 0. */
  private Model<?> binary() {
    return BINARY.computeIfAbsent(library, unused -> classifier().fit(halves()));
  }

  private static Dataset<Row> halves() {
    return rows(
        120, i -> RowFactory.create(Vectors.dense(i % 20 - 9.5, i % 3), i % 20 < 10 ? 0.0 : 1.0));
  }

  private static Dataset<Row> rows(int count, IntFunction<Row> row) {
    return Local.vectors(IntStream.range(0, count).mapToObj(row).toList());
  }

  private static Vector oneHot(int size, int place) {
    return Vectors.sparse(size, new int[] {place}, new double[] {1});
  }

  /** Not a local list, which Spark would evaluate on the driver. */
  private static Dataset<Row> ranged(int rows, String... others) {
    return SPARK
        .range(0, rows, 1, 2)
        .selectExpr(others.length == 0 ? new String[] {"id"} : others)
        .withColumn(
            "features",
            org.apache.spark.ml.functions.array_to_vector(
                functions.expr("array(id % 2 * 16 - 8d, 1d)")));
  }

  private static <P extends Params> P set(P stage, String name, Object value) {
    if (stage instanceof LockstepEstimator ours && name.equals("labelCol")) {
      ours.setLabelCol((String) value);
    } else if (stage instanceof LockstepEstimator ours && name.equals("featuresCol")) {
      ours.setFeaturesCol((String) value);
    } else if (stage instanceof LockstepModel ours && name.equals("featuresCol")) {
      ours.setFeaturesCol((String) value);
    } else {
      stage.set(stage.getParam(name), value);
    }
    return stage;
  }

  private Model<?> binaryWith(String name, Object value) {
    return set(binary().copy(ParamMap.empty()), name, value);
  }

  private static double score(String metric, Dataset<Row> predicted) {
    return new MulticlassClassificationEvaluator().setMetricName(metric).evaluate(predicted);
  }

  @Test
  void theClassifiersEvaluatorsReadTheOutput() {
    Dataset<Row> predicted = binary().transform(halves());
    assertThat(score("f1", predicted)).isGreaterThan(0.95);
    assertThat(score("logLoss", predicted)).isLessThan(0.2);
    assertThat(
            new BinaryClassificationEvaluator()
                .setRawPredictionCol("probability")
                .evaluate(predicted))
        .isGreaterThan(0.99);
    assertThat(new BinaryClassificationEvaluator().evaluate(predicted)).isGreaterThan(0.99);
  }

  @Test
  void aRegressionAddsOnlyItsPredictionAndCanFollowAClassifier() {
    Dataset<Row> rows =
        set(binary().copy(ParamMap.empty()), "predictionCol", "side")
            .transform(
                rows(120, i -> RowFactory.create(Vectors.dense(i / 12.0, i % 3), 100 + i / 4.0)));
    Dataset<Row> predicted =
        new Pipeline().setStages(new PipelineStage[] {regressor()}).fit(rows).transform(rows);
    assertThat(predicted.columns()).hasSize(rows.columns().length + 1).endsWith("prediction");
    assertThat(new RegressionEvaluator().setMetricName("r2").evaluate(predicted))
        .isGreaterThan(0.97);
  }

  @Test
  void aClassStandsAtItsOwnNumberDespiteGaps() {
    int[] numbers = {1, 2, 3, 4, 5, 7, 9, 10, 11, 12, 20};
    Dataset<Row> rows =
        rows(220, i -> RowFactory.create(oneHot(11, i % 11), 1.0 * numbers[i % 11]));
    Dataset<Row> predicted = classifier().fit(rows).transform(rows);
    for (Row row : predicted.collectAsList()) {
      assertThat(row.<Double>getAs("prediction")).isEqualTo(row.getAs("label"));
      for (String name : List.of("probability", "rawPrediction")) {
        assertThat(row.<Vector>getAs(name).size()).isEqualTo(21);
        assertThat(1.0 * row.<Vector>getAs(name).argmax()).isEqualTo(row.getAs("label"));
      }
      assertThat(Arrays.stream(row.<Vector>getAs("probability").toArray()).sum())
          .isCloseTo(1, within(1e-9));
    }
    assertThat(score("logLoss", predicted)).isLessThan(0.2);
  }

  @Test
  void anAssembledVectorMayMixTinyAndHugeValues() {
    Dataset<Row> rows =
        new VectorAssembler()
            .setInputCols(new String[] {"rate", "income"})
            .setOutputCol("features")
            .transform(
                SPARK
                    .range(0, 240, 1, 1)
                    .selectExpr(
                        "0.02d + id % 3 / 100d as rate",
                        "5e4 + 1e4 * sin(id) as income", "id % 3 as label"));
    assertThat(classifier().fit(rows).transform(rows).where("prediction = label").count())
        .isEqualTo(240);
  }

  @Test
  void anIndexersClassesAreAllKeptAndTurnBackIntoWords() {
    Dataset<Row> all =
        rows(180, i -> RowFactory.create(oneHot(30, i % 30), 1.0 * (i % 30)))
            .selectExpr("features", "format_string('c%02d', int(label)) as word");
    StringIndexerModel indexer =
        new StringIndexer().setInputCol("word").setOutputCol("label").fit(all);
    Dataset<Row> some = all.where("word not in ('c07', 'c29')");
    PipelineModel fitted =
        new Pipeline()
            .setStages(
                new PipelineStage[] {
                  indexer,
                  classifier(),
                  new IndexToString()
                      .setInputCol("prediction")
                      .setOutputCol("guess")
                      .setLabels(indexer.labelsArray()[0])
                })
            .fit(some);
    assertThat(fitted.transform(some).collectAsList())
        .allSatisfy(
            row -> {
              assertThat(row.<String>getAs("guess")).isEqualTo(row.getAs("word"));
              assertThat(row.<Vector>getAs("probability").size()).isEqualTo(30);
            });
    assertThat(score("logLoss", fitted.transform(all))).isFinite();
  }

  @Test
  void theAddedColumnsDescribeThemselves() {
    Dataset<Row> predicted = binary().transform(halves());
    assertThat(AttributeGroup.fromStructField(predicted.schema().apply("probability")).size())
        .isEqualTo(2);
    assertThat(Attribute.fromStructField(predicted.schema().apply("prediction")))
        .isInstanceOfSatisfying(
            NominalAttribute.class,
            nominal -> assertThat(nominal.getNumValues().get()).isEqualTo(2));
  }

  @Test
  void otherColumnsKeepTheirMetadataIdentityAndValues() {
    Dataset<Row> plain =
        ranged(
            4,
            "id",
            "if(id = 0, 'a', 'b') as word",
            "date_add(date'1582-10-10', int(id)) as day",
            "map(id, named_struct('at', timestamp'1582-10-10 01:02:03')) as nested");
    Dataset<Row> input =
        new StringIndexer().setInputCol("word").setOutputCol("code").fit(plain).transform(plain);
    Dataset<Row> predicted = binary().transform(input.as("t"));
    assertThat(predicted.schema().fields()).startsWith(input.schema().fields());
    Row first =
        new IndexToString()
            .setInputCol("code")
            .setOutputCol("again")
            .transform(predicted)
            .select(
                input.col("id"),
                col("t.day").cast("string"),
                col("nested").cast("string"),
                col("again"),
                col("prediction"))
            .collectAsList()
            .get(0);
    assertThat(first)
        .isEqualTo(RowFactory.create(0L, "1582-10-10", "{0 -> {1582-10-10 01:02:03}}", "a", 0.0));
  }

  @Test
  void aQueryStillReadsOnlyTheColumnsAndFilesThatItNeeds(@TempDir Path folder) {
    String table = folder.resolve("table").toString();
    ranged(40, "id", "id % 2 as part", "id as unused").write().partitionBy("part").parquet(table);
    Dataset<Row> predicted = binary().transform(SPARK.read().parquet(table));
    Dataset<Row> some = predicted.where("part = 1 and id > 10 and prediction = 1").select("id");
    assertThat(some.collectAsList()).hasSize(15);
    assertThat(some.queryExecution().executedPlan().toString())
        .containsPattern("PartitionFilters: \\[[^]]*part")
        .containsPattern("PushedFilters: \\[[^]]*id")
        .doesNotContain("unused");
    assertThat(
            predicted
                .selectExpr("input_file_name()", "_metadata.file_path", "prediction")
                .collectAsList())
        .allSatisfy(
            row ->
                assertThat(List.of(row.getString(0), row.getString(1)))
                    .allMatch(file -> file.contains("part=" + (int) row.getDouble(2))));
  }

  @Test
  void rowsThatAConditionKeepsOutAreNotPredicted() {
    Dataset<Row> holes =
        ranged(10).withColumn("features", functions.when(col("id").gt(3), col("features")));
    assertThat(binary().transform(holes.where("id > 3")).where("prediction = 1").count())
        .isEqualTo(3);
    assertThat(binary().transform(holes).select("id").collectAsList()).hasSize(10);
    assertThatThrownBy(() -> binary().transform(holes).collectAsList());
  }

  @Test
  void predictionsCanBeGroupedJoinedCachedAndStacked() {
    Dataset<Row> input = ranged(3000, "id", "id % 2 as odd");
    Dataset<Row> predicted = binary().transform(input);
    assertThat(predicted.groupBy("odd").avg("prediction").collectAsList())
        .containsExactlyInAnyOrder(RowFactory.create(0L, 0.0), RowFactory.create(1L, 1.0));
    assertThat(
            predicted
                .as("a")
                .join(predicted.as("b"), "id")
                .where("a.prediction = b.prediction and a.prediction = a.odd")
                .count())
        .isEqualTo(3000);
    Model<?> second =
        set(
            set(binaryWith("featuresCol", "probability"), "probabilityCol", ""),
            "rawPredictionCol",
            "");
    Dataset<Row> stacked = set(second, "predictionCol", "second").transform(predicted).cache();
    assertThat(stacked.where("prediction = odd and second is not null").count()).isEqualTo(3000);
    stacked.unpersist();
  }

  @Test
  void namesAreResolvedAsSparkResolvesThem() {
    Dataset<Row> rows =
        halves().selectExpr("named_struct('Vec', features) as `My.Row`", "label as High");
    Model<?> model =
        set(set(classifier(), "featuresCol", "`my.row`.vec"), "labelCol", "High").fit(rows);
    assertThat(
            set(model, "predictionCol", "my.guess")
                .transform(rows)
                .where("`my.guess` = High")
                .count())
        .isGreaterThan(110);
    assertThat(
            doubles(
                binary().transform(halves().selectExpr("features as FEATURES", "1 as x", "2 as x")),
                "prediction"))
        .containsExactly(doubles(binary().transform(halves()), "prediction"));
    assertThat(
            classifier().transformSchema(halves().toDF("Features", "label").schema()).fieldNames())
        .contains("prediction", "probability", "rawPrediction");
  }

  @Test
  void anOutputMayNotTakeAColumnsNameAndAnEmptyNameLeavesItOut() {
    assertThatThrownBy(() -> binary().transform(halves().withColumn("probability", col("label"))))
        .hasMessageContainingAll("probability", "already");
    assertThatThrownBy(() -> binaryWith("predictionCol", "probability").transform(halves()))
        .hasMessageContainingAll("probability", "already");
    Dataset<Row> capital = halves().withColumn("Prediction", col("label"));
    with(
        "spark.sql.caseSensitive",
        "true",
        () ->
            assertThat(binary().transform(capital).columns()).contains("Prediction", "prediction"));

    Model<?> model = set(binaryWith("predictionCol", ""), "rawPredictionCol", "");
    assertThat(model.transform(halves()).columns())
        .containsExactly("features", "label", "probability");
    assertThat(set(model, "probabilityCol", "").transform(halves()).columns())
        .containsExactly("features", "label");
  }

  @Test
  void thresholdsMoveThePrediction() {
    for (Model<?> model :
        List.of(binaryWith("threshold", 1.0), binaryWith("thresholds", new double[] {0, 1}))) {
      assertThat(doubles(model.transform(halves()), "prediction")).containsOnly(0);
    }
  }

  @Test
  void theBestModelOfATuningShowsItsParamsAlsoWhenSaved(@TempDir Path folder) throws IOException {
    Estimator<?> estimator = classifier();
    Param<Object> length = estimator.getParam(library == Library.SPARK ? "maxIter" : "epochs");
    ParamMap[] grid = {new ParamMap().put(length, 1), new ParamMap().put(length, 7)};
    var evaluator = new MulticlassClassificationEvaluator().setMetricName("logLoss");
    String crossed = folder.resolve("crossed").toString();
    String split = folder.resolve("split").toString();
    CrossValidatorModel tuned =
        new CrossValidator()
            .setEstimator(estimator)
            .setEstimatorParamMaps(grid)
            .setEvaluator(evaluator)
            .setNumFolds(2)
            .setParallelism(2)
            .fit(halves());
    tuned.save(crossed);
    new TrainValidationSplit()
        .setEstimator(estimator)
        .setEstimatorParamMaps(grid)
        .setEvaluator(evaluator)
        .setParallelism(2)
        .fit(halves())
        .save(split);
    for (Model<?> best :
        List.of(
            tuned.bestModel(),
            CrossValidatorModel.load(crossed).bestModel(),
            TrainValidationSplitModel.load(split).bestModel())) {
      assertThat(best.getOrDefault(length)).isEqualTo(7);
      assertThat(best.extractParamMap().apply(length)).isEqualTo(7);
    }
  }

  @Test
  void aStreamIsPredictedAndKeepsItsWatermark(@TempDir Path folder) throws Exception {
    String table = folder.resolve("table").toString();
    Dataset<Row> events = ranged(100, "id", "timestamp_seconds(id) as time");
    events.write().parquet(table);
    StreamingQuery query =
        binary()
            .transform(
                SPARK
                    .readStream()
                    .schema(events.schema())
                    .parquet(table)
                    .withWatermark("time", "1 second"))
            .groupBy(functions.window(col("time"), "60 seconds"))
            .sum("prediction")
            .writeStream()
            .format("memory")
            .queryName("closed_" + library)
            .option("checkpointLocation", folder.resolve("checkpoint").toString())
            .start();
    try {
      query.processAllAvailable();
    } finally {
      query.stop();
    }
    assertThat(doubles(SPARK.table("closed_" + library), "sum(prediction)")).containsExactly(30);
  }
}
