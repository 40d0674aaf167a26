package dev.lockstep.spark;

import static dev.lockstep.spark.Local.SPARK;
import static dev.lockstep.spark.Local.doubles;
import static dev.lockstep.spark.Local.with;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.apache.commons.io.FileUtils;
import org.apache.spark.ml.attribute.NominalAttribute;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.functions;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * The files in {@code format-1} come from {@link #estimator} on {@link #rows} in Tokyo's zone: its
 * model, that model's predictions, and its checkpoint after the first epoch.
 */
class ReleasedTest {
  private static final Path FILES = Path.of("src/test/resources/format-1").toAbsolutePath();

  /** Today each of these columns would be fitted otherwise. */
  static Dataset<Row> rows() {
    return SPARK
        .range(0, 250, 1, 2)
        .select(
            org.apache
                .spark
                .ml
                .functions
                .array_to_vector(functions.expr("array(sin(id), id % 25 / 5d)"))
                .as("pair"),
            functions.expr("timestamp_seconds(id * 5000)").as("time"),
            functions.expr("concat('c', id % 25)").as("name"),
            functions
                .expr("double(id % 25)")
                .as("label", NominalAttribute.defaultAttr().withNumValues(25).toMetadata()));
  }

  static LockstepEstimator estimator() {
    return new LockstepEstimator()
        .setVerbose(false)
        .setEpochs(3)
        .setBatchSize(50)
        .setValidationFraction(0.2)
        .setConfig(Map.of("unused", 1))
        .setPredictionCol("guess")
        .setSettings("model.hidden=[4]", "model.embedding_dim=2", "checkpoint.keep=9");
  }

  private static double[] expected() throws IOException {
    return Files.readAllLines(FILES.resolve("predictions.txt")).stream()
        .mapToDouble(Double::parseDouble)
        .toArray();
  }

  private static void assertPredictsAsThen(LockstepModel model, double[] expected) {
    assertThat(doubles(model.transform(rows()), "guess")).startsWith(expected, within(1e-3));
  }

  @Test
  void aModelOfFormat1PredictsAsItDidAlsoWhenSavedAgain(@TempDir Path folder) throws IOException {
    double[] expected = expected();
    LockstepModel model =
        LockstepModel.read().session(SPARK).load(FILES.resolve("model").toString());
    model.write().overwrite().save(folder.toString());
    with(
        "spark.sql.session.timeZone",
        "Asia/Tokyo",
        () -> {
          assertPredictsAsThen(model, expected);
          assertPredictsAsThen(LockstepModel.load(folder.toString()), expected);
        });
  }

  @Test
  void aCheckpointOfFormat1GoesOnWithTheColumnsThatItBeganWith(@TempDir Path folder)
      throws IOException {
    double[] expected = expected();
    FileUtils.copyDirectory(FILES.resolve("checkpoints").toFile(), folder.toFile());
    with(
        "spark.sql.session.timeZone",
        "Asia/Tokyo",
        () ->
            assertPredictsAsThen(
                estimator().setResumeFrom(folder.toString()).fit(rows()), expected));
  }
}
