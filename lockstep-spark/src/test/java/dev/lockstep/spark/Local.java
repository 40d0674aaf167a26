package dev.lockstep.spark;

import dev.lockstep.tensor.Safetensors;
import dev.lockstep.tensor.Scope;
import dev.lockstep.train.Listener;
import dev.lockstep.train.Training;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import java.util.TreeMap;
import java.util.UUID;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.spark.ml.linalg.SQLDataTypes;
import org.apache.spark.ml.linalg.Vector;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.StructType;

/** One {@code local[2]} session for all tests, and the tables that they share. */
final class Local {
  static final SparkSession SPARK =
      SparkSession.builder()
          .master("local[2]")
          .config("spark.ui.enabled", "false")
          .config("spark.sql.shuffle.partitions", "2")
          .getOrCreate();

  private Local() {}

  static Dataset<Row> frame(String schema, Stream<Row> rows) {
    return SPARK.createDataFrame(rows.toList(), StructType.fromDDL(schema));
  }

  static Dataset<Row> vectors(List<Row> featuresAndLabel) {
    return SPARK.createDataFrame(
        featuresAndLabel,
        new StructType().add("features", SQLDataTypes.VectorType()).add("label", "double"));
  }

  /** The label is 1 where {@code x} and the colour's own number add up to more than 0. */
  static Dataset<Row> colours(int rows) {
    SplittableRandom random = new SplittableRandom(1);
    return frame(
        "x double, colour string, label int",
        IntStream.range(0, rows)
            .mapToObj(
                i -> {
                  double x = random.nextGaussian();
                  int colour = random.nextInt(3);
                  return RowFactory.create(
                      x, List.of("red", "green", "blue").get(colour), x + colour - 1 > 0 ? 1 : 0);
                }));
  }

  static LockstepEstimator quick() {
    return new LockstepEstimator()
        .setVerbose(false)
        .setEpochs(2)
        .setSettings("model.hidden=[8]", "optimizer.lr=0.05");
  }

  /** A listener that holds nothing but {@code action}. */
  static List<Listener> onStart(Runnable action) {
    return List.of(
        new Listener() {
          @Override
          public void onStart(Training training) {
            action.run();
          }
        });
  }

  static double[] doubles(Dataset<Row> frame, String column) {
    return frame.select(column).collectAsList().stream()
        .mapToDouble(row -> row.getDouble(0))
        .toArray();
  }

  /** Each row's probability of class 1. */
  static double[] chances(Dataset<Row> predicted) {
    return chances(predicted, "probability");
  }

  static double[] chances(Dataset<Row> predicted, String column) {
    return predicted.select(column).collectAsList().stream()
        .mapToDouble(row -> row.<Vector>getAs(0).apply(1))
        .toArray();
  }

  /** Runs {@code work} with a setting of the session changed. */
  static void with(String setting, String value, Runnable work) {
    SPARK.conf().set(setting, value);
    try {
      work.run();
    } finally {
      SPARK.conf().unset(setting);
    }
  }

  /** Loads something that holds code. */
  static <T> T trusting(Supplier<T> loading) {
    List<T> loaded = new ArrayList<>();
    with("spark.lockstep.trust", "true", () -> loaded.add(loading.get()));
    return loaded.get(0);
  }

  /** What {@code work} writes to the standard error. */
  static String printedBy(Runnable work) {
    PrintStream before = System.err;
    ByteArrayOutputStream printed = new ByteArrayOutputStream();
    System.setErr(new PrintStream(printed, true, StandardCharsets.UTF_8));
    try {
      work.run();
    } finally {
      System.setErr(before);
    }
    return printed.toString(StandardCharsets.UTF_8);
  }

  static void withDynamicAllocation(Runnable work) {
    SPARK.sparkContext().conf().set("spark.dynamicAllocation.enabled", "true");
    try {
      work.run();
    } finally {
      SPARK.sparkContext().conf().remove("spark.dynamicAllocation.enabled");
    }
  }

  /** All weights of a model, end to end. */
  static double[] weights(LockstepModel model, Path folder) throws IOException {
    Path saved = folder.resolve(UUID.randomUUID().toString());
    model.save(saved.toString());
    try (Scope scope = Scope.open()) {
      return new TreeMap<>(Safetensors.read(saved.resolve("model.safetensors")).asMap())
          .values().stream()
              .flatMapToDouble(tensor -> Arrays.stream(tensor.toDoubleArray()))
              .toArray();
    }
  }
}
