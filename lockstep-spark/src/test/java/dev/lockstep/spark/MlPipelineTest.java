package dev.lockstep.spark;

import static dev.lockstep.spark.Local.chances;
import static dev.lockstep.spark.Local.colours;
import static dev.lockstep.spark.Local.trusting;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import dev.lockstep.data.Batch;
import dev.lockstep.metrics.Metrics;
import dev.lockstep.nn.Linear;
import dev.lockstep.nn.Losses;
import dev.lockstep.nn.ReLU;
import dev.lockstep.nn.Sequential;
import dev.lockstep.optim.Adam;
import dev.lockstep.optim.Schedules;
import dev.lockstep.tensor.DType;
import dev.lockstep.tensor.Safetensors;
import dev.lockstep.tensor.Scope;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.Tensors;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.apache.spark.ml.Pipeline;
import org.apache.spark.ml.PipelineModel;
import org.apache.spark.ml.PipelineStage;
import org.apache.spark.ml.evaluation.BinaryClassificationEvaluator;
import org.apache.spark.ml.evaluation.MulticlassClassificationEvaluator;
import org.apache.spark.ml.feature.StringIndexer;
import org.apache.spark.ml.feature.VectorAssembler;
import org.apache.spark.ml.param.ParamMap;
import org.apache.spark.ml.tuning.CrossValidator;
import org.apache.spark.ml.tuning.CrossValidatorModel;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class MlPipelineTest {
  private static final AtomicInteger MODULES = new AtomicInteger();

  private static LockstepEstimator handmade() {
    return new LockstepEstimator()
        .setVerbose(false)
        .setEpochs(6)
        .setBatchSize(32)
        .setConfig(Map.of("hidden", 16, "rate", 0.05))
        .setModelFactory(
            config -> {
              MODULES.incrementAndGet();
              return Sequential.of(
                  new Linear(config.width(), config.count("hidden")),
                  new ReLU(),
                  new Linear(config.count("hidden"), config.outputs()));
            })
        .setOptimizerFactory(config -> Adam.builder().learningRate(config.number("rate")).build())
        .setScheduleFactory(config -> Schedules.constant())
        .setLossFactory(config -> Losses.binaryCrossEntropy())
        .setMetricsFactory(config -> List.of(Metrics.f1()));
  }

  @Test
  void aPipelineIsSavedAndLoadedBeforeAndAfterItsFit(@TempDir Path folder) throws IOException {
    Dataset<Row> rows = colours(500);
    new Pipeline()
        .setStages(
            new PipelineStage[] {
              new StringIndexer().setInputCol("colour").setOutputCol("code"),
              new VectorAssembler()
                  .setInputCols(new String[] {"x", "code"})
                  .setOutputCol("features"),
              handmade().setValidationFraction(0.1).setProbabilityCol("chance")
            })
        .save(folder.resolve("unfitted").toString());
    PipelineModel fitted =
        trusting(() -> Pipeline.load(folder.resolve("unfitted").toString())).fit(rows);
    assertThat(((LockstepModel) fitted.stages()[2]).history().get(5))
        .containsKey("val_f1")
        .doesNotContainKey("val_auc");
    assertThat(
            new MulticlassClassificationEvaluator()
                .setMetricName("accuracy")
                .evaluate(fitted.transform(rows)))
        .isGreaterThan(0.9);
    fitted.save(folder.resolve("fitted").toString());
    assertThat(
            chances(
                trusting(() -> PipelineModel.load(folder.resolve("fitted").toString()))
                    .transform(rows),
                "chance"))
        .containsExactly(chances(fitted.transform(rows), "chance"));
  }

  @Test
  void aCrossValidatorFindsTheConfigThatLearns(@TempDir Path folder) throws IOException {
    LockstepEstimator estimator = handmade().setFeatureCols("x", "twice");
    Dataset<Row> rows =
        colours(300).selectExpr("x", "array(x, x) as twice", "cast(abs(x) > 0.7 as int) as label");
    ParamMap[] grid =
        Stream.of(1e-9, 0.05)
            .map(rate -> new ParamMap().put(estimator.config(), Map.of("hidden", 16, "rate", rate)))
            .toArray(ParamMap[]::new);
    new CrossValidator()
        .setEstimator(estimator)
        .setEstimatorParamMaps(grid)
        .setEvaluator(new BinaryClassificationEvaluator())
        .setNumFolds(2)
        .setParallelism(2)
        .fit(rows)
        .save(folder.resolve("best").toString());
    String saved = folder.resolve("best").toString();
    assertThatThrownBy(() -> CrossValidatorModel.load(saved))
        .hasMessageContaining("spark.lockstep.trust");
    CrossValidatorModel tuned = trusting(() -> CrossValidatorModel.load(saved));
    assertThat(tuned.avgMetrics()[1]).isGreaterThan(0.97).isGreaterThan(tuned.avgMetrics()[0]);
    LockstepModel best = (LockstepModel) tuned.bestModel();
    assertThat(best.getOrDefault(best.config()).get("rate")).isEqualTo(0.05);
  }

  @Test
  void anExecutorLoadsAModelOnceAndAFactoryCanBeGivenAgain(@TempDir Path folder)
      throws IOException {
    Dataset<Row> rows = colours(3000).drop("colour");
    LockstepModel model = handmade().setEpochs(1).setBatchSize(500).fit(rows);
    double[] expected = chances(model.transform(rows));
    MODULES.set(0);
    assertThat(chances(model.transform(rows.repartition(8)))).hasSize(3000);
    assertThat(MODULES).hasValue(0);

    model.save(folder.resolve("run").toString());
    LockstepModel bare = LockstepModel.fromRunFolder(folder.resolve("run").toString());
    assertThatThrownBy(() -> bare.transform(rows)).hasMessageContaining("setModelFactory");
    bare.setModelFactory(config -> Sequential.of(new Linear(1, 16), new ReLU(), new Linear(16, 1)));
    assertThat(chances(bare.transform(rows))).containsExactly(expected);
  }

  @Test
  void aJobFileBringsItsWeightsAndACustomValidationSeesEveryRow(@TempDir Path folder)
      throws IOException {
    try (Scope scope = Scope.open()) {
      Safetensors.write(
          folder.resolve("start.safetensors"),
          Tensors.of("0.weight", Tensor.full(3, DType.FLOAT32, 1, 1))
              .with("0.bias", Tensor.zeros(1)));
    }
    Path job =
        Files.writeString(
            folder.resolve("job.yaml"),
            """
        data: {train: elsewhere.csv, label: y, columns: {colour: ignore}}
        model: {layers: [{linear: 1}], init: start.safetensors}
        optimizer: {type: sgd, lr: 1e-9}
        train: {epochs: 1}
        """);
    Dataset<Row> rows = colours(200).withColumnRenamed("label", "y");
    LockstepEstimator estimator =
        new LockstepEstimator()
            .setVerbose(false)
            .setJobFile(job.toString())
            .setValidationFactory(
                config ->
                    (replica, data) -> {
                      double seen = 0;
                      for (Batch batch : replica.batches(data, 0)) {
                        seen += batch.rows();
                      }
                      return Map.of("loss", 0.0, "seen", replica.sum(seen)[0]);
                    });
    LockstepModel model =
        estimator
            .<LockstepEstimator>defaultCopy(ParamMap.empty())
            .setValidationData(rows.limit(37))
            .fit(rows);
    assertThat(Local.weights(model, folder)).containsExactly(new double[] {0, 3}, within(1e-6));
    assertThat(model.history().get(0)).containsEntry("val_seen", 37.0).containsEntry("rows", 200.0);
    long marked = rows.where("x > 1").count();
    assertThat(
            estimator
                .setValidationIndicatorCol("late")
                .fit(rows.selectExpr("*", "x > 1 as late"))
                .history()
                .get(0))
        .containsEntry("val_seen", (double) marked)
        .containsEntry("rows", 200.0 - marked);
  }
}
