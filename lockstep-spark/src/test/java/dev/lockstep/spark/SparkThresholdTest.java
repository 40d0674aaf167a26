package dev.lockstep.spark;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import dev.lockstep.model.Model;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.stream.IntStream;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.functions;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class SparkThresholdTest {
  private static double f1(double[] labels, double[] chances, double threshold) {
    int[] called =
        IntStream.range(0, labels.length).filter(row -> chances[row] > threshold).toArray();
    double hits = Arrays.stream(called).mapToDouble(row -> labels[row]).sum();
    return 2 * hits / (called.length + Arrays.stream(labels).sum());
  }

  private static void assertCutAt(double threshold, LockstepModel model, Dataset<Row> rows) {
    Dataset<Row> predicted = model.transform(rows);
    assertThat(model.getThreshold()).isEqualTo(threshold);
    assertThat(Local.doubles(predicted, "prediction"))
        .containsExactly(
            Arrays.stream(Local.chances(predicted))
                .map(each -> each > threshold ? 1 : 0)
                .toArray());
  }

  @Test
  void ranksChooseOnAllTheirRowsAndTheSavedModelDecidesAlikeEverywhere(@TempDir Path folder)
      throws IOException {
    Dataset<Row> train = Local.colours(300);
    // The model cannot know of this shift, so its best threshold is far from one half.
    Dataset<Row> held = train.withColumn("x", functions.expr("x - 0.7 + sin(100 * x)"));
    LockstepModel model =
        Local.quick()
            .setSettings("model.hidden=[8]", "optimizer.lr=0.05", "threshold=f1")
            .setValidationData(held)
            .setWorkers(2)
            .fit(train);
    double chosen = model.getThreshold();
    double[] labels = Local.doubles(held.selectExpr("double(label) label"), "label");
    double[] chances = Local.chances(model.transform(held));
    double best = Arrays.stream(chances).map(each -> f1(labels, chances, each)).max().orElseThrow();
    assertThat(f1(labels, chances, chosen))
        .isCloseTo(best, within(1e-9))
        .isGreaterThan(f1(labels, chances, 0.5));

    model.save(folder.resolve("chosen").toString());
    assertCutAt(chosen, LockstepModel.fromRunFolder(folder.resolve("chosen").toString()), held);
    assertCutAt(0.75, model.setThreshold(0.75), held);
    model.save(folder.resolve("set").toString());
    try (Model outside = Model.load(folder.resolve("set"))) {
      assertThat(outside.threshold()).isEqualTo(0.75);
    }
  }
}
