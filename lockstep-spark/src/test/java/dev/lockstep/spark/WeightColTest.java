package dev.lockstep.spark;

import static dev.lockstep.spark.Local.chances;
import static dev.lockstep.spark.Local.colours;
import static dev.lockstep.spark.Local.quick;
import static org.apache.spark.sql.functions.expr;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import dev.lockstep.nn.Loss;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Map;
import org.apache.spark.ml.param.shared.HasWeightCol;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class WeightColTest {
  private static final Dataset<Row> ROWS =
      colours(40).withColumn("w", expr("if(colour = 'red', 2, 1)")).drop("colour");

  @Test
  void aWeightOfTwoIsARowGivenTwiceAlsoForALossOfTheUsers(@TempDir Path folder) throws IOException {
    String first = folder.resolve("first").toString();
    quick().setWeightCol("W").fit(ROWS).save(first);
    HasWeightCol loaded = LockstepModel.load(first);
    assertThat(loaded.getWeightCol()).isEqualTo("W");

    LockstepEstimator next =
        quick()
            .setSettings("model.init=" + first, "optimizer={type: sgd, lr: 0.5}")
            .setLossFactory(
                config -> (output, labels) -> Loss.mean(output.reshape(-1).sub(labels).square()));
    Dataset<Row> plain = ROWS.drop("w");
    double[] twice = chances(next.fit(plain.union(ROWS.where("w = 2").drop("w"))).transform(plain));
    assertThat(chances(next.setWeightCol("w").fit(ROWS).transform(plain)))
        .containsExactly(twice, within(1e-5));
  }

  @Test
  void weightsThatCannotBeUsedAreRefused() {
    LockstepEstimator weighted = quick().setWeightCol("w");
    assertThatThrownBy(() -> weighted.fit(ROWS.withColumn("w", expr("-w"))))
        .hasMessageContainingAll("row 1, column \"w\"", "is negative");
    assertThatThrownBy(() -> weighted.setValidationData(ROWS.withColumn("w", expr("0"))).fit(ROWS))
        .hasMessageContainingAll("validation DataFrame", "the weight is 0 in every row");
    assertThatThrownBy(() -> quick().setWeightCol("w").setFeatureCols("x", "w").fit(ROWS))
        .hasMessageContaining("cannot be both a feature and the weight");
    assertThatThrownBy(
            () ->
                quick()
                    .setWeightCol("w")
                    .setValidationFactory(config -> (replica, data) -> Map.of())
                    .fit(ROWS))
        .hasMessageContaining("knows nothing of the rows' weights");
  }
}
