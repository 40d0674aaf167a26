package dev.lockstep.spark;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import com.fasterxml.jackson.databind.JsonNode;
import dev.lockstep.internal.Json;
import dev.lockstep.model.Model;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class SparkRankingTest {
  /** Item 7 is only in histories. The first partition has no label at all. */
  private static final Dataset<Row> ROWS =
      Local.SPARK
          .range(0, 120, 1, 3)
          .selectExpr(
              "id % 5 AS product",
              "slice(array(id % 3, 7, id % 4), 1, int(id % 4)) AS seen",
              "if(id < 40 OR id % 4 = 0, null, int(id % 3 = 0)) AS click",
              "if(id < 40 OR id % 2 = 1, null, id / 8) AS price");

  @Test
  void aFitSharesTheVocabularyAndKeepsTheRowsThatHaveAnyLabel(@TempDir Path folder)
      throws IOException {
    LockstepEstimator estimator =
        new LockstepEstimator()
            .setLabelCols("click", "price")
            .setEpochs(1)
            .setSettings(
                "model={type: mmoe, hidden: [4], tower: []}",
                "data.validation=0.25",
                "data.columns.seen={type: sequence, of: PRODUCT}");
    List<LockstepModel> fitted = new ArrayList<>();
    assertThat(Local.printedBy(() -> fitted.add(estimator.fit(ROWS))))
        .contains("dropped 40 rows with no label", "60 training rows, 20 validation rows");
    fitted.get(0).save(folder.resolve("run").toString());
    JsonNode saved = Json.parse(Files.readString(folder.resolve("run/model.json")));
    assertThat(saved.at("/columns/0/values"))
        .extracting(JsonNode::asText)
        .containsExactly("0", "1", "2", "3", "4", "7");
    try (Model model = Model.load(folder.resolve("run"))) {
      assertThat(Local.chances(fitted.get(0).transform(ROWS), "probability_click")[2])
          .isCloseTo(
              model.predict(Map.of("product", 2, "seen", "2|7")).of("click").probability(),
              within(1e-6));
    }
    assertThatThrownBy(() -> estimator.setFeatureCols("seen").fit(ROWS))
        .hasMessageContaining("is not among the inputs");
  }
}
