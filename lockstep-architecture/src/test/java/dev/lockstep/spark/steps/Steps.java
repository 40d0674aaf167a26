package dev.lockstep.spark.steps;

import static org.apache.spark.sql.functions.col;

import dev.lockstep.spark.LockstepEstimator;
import dev.lockstep.spark.LockstepModel;
import java.io.IOException;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.Map;
import org.apache.spark.ml.classification.MultilayerPerceptronClassifier;
import org.apache.spark.ml.evaluation.MulticlassClassificationEvaluator;
import org.apache.spark.ml.functions;
import org.apache.spark.ml.param.Param;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/**
 * The application that the system tests and benchmarks submit. Its arguments are steps, and each
 * step is words of the form {@code name=value}, one to a line.
 */
public final class Steps {
  private final SparkSession spark;
  private final Map<String, String> words = new LinkedHashMap<>();

  private Steps(SparkSession spark, String step) {
    this.spark = spark;
    step.lines().map(line -> line.split("=", 2)).forEach(pair -> words.put(pair[0], pair[1]));
  }

  public static void main(String[] arguments) throws IOException {
    SparkSession spark = SparkSession.builder().getOrCreate();
    try {
      for (String step : arguments) {
        new Steps(spark, step).run();
      }
    } finally {
      spark.stop();
    }
  }

  private void run() throws IOException {
    String kind = words.remove("do");
    switch (kind) {
      case "fit" -> fit();
      case "transform" ->
          LockstepModel.load(words.remove("model"))
              .transform(table("data"))
              .select(
                  col("prediction"),
                  functions
                      .vector_to_array(col("probability"), "float64")
                      .apply(1)
                      .as("probability"))
              .coalesce(1)
              .write()
              .parquet(words.remove("out"));
      case "serve-and-train" -> Served.run(spark, words.get("file"));
      case "mllib" -> mllib();
      default -> throw new IllegalArgumentException(kind);
    }
  }

  /** All other words are params, with their values in JSON. */
  private void fit() throws IOException {
    Dataset<Row> table = table("data");
    String out = words.remove("out");
    LockstepEstimator estimator = new LockstepEstimator();
    if (words.containsKey("validation")) {
      estimator.setValidationData(table("validation"));
    }
    words.forEach(
        (name, json) -> {
          Param<Object> param = estimator.getParam(name);
          estimator.set(param, param.jsonDecode(json));
        });
    long start = System.nanoTime();
    LockstepModel model = estimator.fit(table);
    System.out.println("fitted in " + (System.nanoTime() - start) / 1e9);
    model.save(out);
  }

  private void mllib() {
    Dataset<Row> table = vectors(table("data"));
    int[] layers =
        Arrays.stream(words.get("layers").split(",", -1)).mapToInt(Integer::parseInt).toArray();
    long start = System.nanoTime();
    var model =
        new MultilayerPerceptronClassifier()
            .setLayers(layers)
            .setMaxIter(Integer.parseInt(words.get("iterations")))
            .setSeed(0)
            .fit(table);
    System.out.println("fitted in " + (System.nanoTime() - start) / 1e9);
    System.out.println(
        "accuracy "
            + new MulticlassClassificationEvaluator()
                .setMetricName("accuracy")
                .evaluate(model.transform(vectors(table("validation")))));
  }

  private static Dataset<Row> vectors(Dataset<Row> images) {
    Dataset<Row> scaled = images.selectExpr("transform(image, x -> x / 255) as image", "label");
    return scaled
        .withColumn("features", functions.array_to_vector(scaled.col("image")))
        .drop("image");
  }

  private Dataset<Row> table(String word) {
    return spark.read().parquet(words.remove(word));
  }
}
