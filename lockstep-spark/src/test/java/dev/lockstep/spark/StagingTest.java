package dev.lockstep.spark;

import static dev.lockstep.spark.Local.colours;
import static dev.lockstep.spark.Local.quick;
import static dev.lockstep.spark.Local.weights;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import dev.lockstep.nn.Linear;
import dev.lockstep.nn.Losses;
import java.io.File;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.Collectors;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class StagingTest {
  /** The standardised ids in each slice that a worker trained on, and its labels. */
  private static final Queue<double[][]> SLICES =
      new java.util.concurrent.ConcurrentLinkedQueue<>();

  private static LockstepEstimator watched() {
    SLICES.clear();
    return quick()
        .setModelFactory(config -> new Linear(config.width(), config.outputs()))
        .setTrainingStepFactory(
            config ->
                (model, batch) -> {
                  SLICES.add(
                      new double[][] {
                        batch.inputs().only().toDoubleArray(), batch.labels().only().toDoubleArray()
                      });
                  return Losses.binaryCrossEntropy()
                      .apply(model.forward(batch.inputs()).only(), batch.labels().only());
                });
  }

  private static Dataset<Row> counted(int rows, int partitions, String label) {
    return Local.SPARK.range(0, rows, 1, partitions).selectExpr("id as x", label + " as label");
  }

  @ParameterizedTest
  @CsvSource({"1000, 1", "3, 8", "1000, 200"})
  void everyRowCountsOnceInEachEpoch(int rows, int partitions) {
    LockstepModel model =
        watched().setBatchSize(64).setBlockBytes(500).fit(counted(rows, partitions, "id % 2"));
    Map<Double, Long> uses =
        SLICES.stream()
            .flatMap(slice -> Arrays.stream(slice[0]).boxed())
            .collect(Collectors.groupingBy(id -> id, Collectors.counting()));
    assertThat(uses).hasSize(rows);
    assertThat(uses.values()).containsOnly(2L);
    assertThat(model.history())
        .hasSize(2)
        .allSatisfy(
            epoch ->
                assertThat(epoch).containsEntry("rows", (double) rows).containsEntry("procs", 2.0));
  }

  @ParameterizedTest
  @ValueSource(strings = {"id >= 1000", "id % 2"})
  void sortedOrAlternatingLabelsGiveEveryWorkerMixedSlices(String label) {
    watched().setBatchSize(200).fit(counted(2000, 2, label));
    assertThat(SLICES)
        .hasSize(40)
        .allSatisfy(
            slice ->
                assertThat(Arrays.stream(slice[1]).average().orElseThrow()).isBetween(0.25, 0.75));
    assertThat(
            SLICES.stream()
                .map(slice -> Arrays.toString(Arrays.stream(slice[0]).sorted().toArray())))
        .as("reshuffled")
        .doesNotHaveDuplicates();
  }

  @Test
  void fullBatchesReachOneWorkersWeightsHoweverTheRowsArePartitioned(@TempDir Path folder)
      throws IOException {
    Dataset<Row> rows = colours(900);
    LockstepEstimator estimator = quick().setEpochs(8).setBatchSize(900);
    double[] alone = weights(estimator.setWorkers(1).fit(rows.coalesce(1)), folder);
    for (Dataset<Row> divided : List.of(rows.repartition(7), rows.orderBy("label"))) {
      assertThat(weights(estimator.setWorkers(2).fit(divided), folder))
          .containsExactly(alone, within(1e-4));
    }
  }

  @Test
  void aRerunGivesTheSameBitsWhateverTheSizeOfABlock(@TempDir Path folder) throws IOException {
    Dataset<Row> rows = colours(600).repartition(9);
    assertThat(weights(quick().setBlockBytes(300).fit(rows), folder))
        .containsExactly(weights(quick().fit(rows), folder));
  }

  @ParameterizedTest
  @CsvSource({
    "data.split=, has classes of one row in training (2)",
    "data.split.time=DAY, from 2024-01-10 on"
  })
  void aSplitSpansAllPartitions(String setting, String remark) {
    // Class 2 has two rows, in different partitions.
    Dataset<Row> rows =
        Local.SPARK
            .range(0, 202, 1, 6)
            .selectExpr(
                "id as x",
                "date_add('2024-01-01', int(if(id < 200, id % 10, -1))) as day",
                "if(id % 150 = 0, 2, id % 2) as label");
    LockstepEstimator estimator = quick().setWorkers(1).setEpochs(1).setVerbose(true);
    estimator.setValidationFraction(0.1).setSettings("model.type=mlp", setting);
    assertThat(Local.printedBy(() -> estimator.fit(rows)))
        .contains("182 training rows, 20 validation rows", remark);
  }

  @Test
  void rowsAreReportedAndBlocksRemoved(@TempDir Path blocks) {
    String place = blocks.toString();
    String printed =
        Local.printedBy(
            () ->
                quick()
                    .setVerbose(true)
                    .setStagingDir(place)
                    .setValidationFraction(0.25)
                    .setListenersFactory(
                        config ->
                            Local.onStart(() -> assertThat(new File(place).list()).hasSize(2)))
                    .fit(colours(400).coalesce(1)));
    assertThat(printed)
        .contains(
            "300 training rows, 100 validation rows",
            " has 300 training rows",
            "category, 3 values",
            "a constant predictor has")
        .containsOnlyOnce("epoch 2/2");
    assertThat(blocks).isEmptyDirectory();
  }

  @Test
  void ranksOutsideSparkTrainOnTheHostsBlocksUnderDynamicAllocation(
      @TempDir Path blocks, @TempDir Path folder) throws IOException {
    Dataset<Row> rows = colours(300);
    AtomicReference<LockstepModel> model = new AtomicReference<>();
    Local.withDynamicAllocation(
        () ->
            model.set(
                quick()
                    .setBatchSize(300)
                    .setHosts("all:2")
                    .setStagingDir(blocks.toString())
                    .fit(rows)));
    assertThat(model.get().history().get(1))
        .containsEntry("procs", 2.0)
        .containsEntry("rows", 300.0);
    assertThat(weights(model.get(), folder))
        .containsExactly(
            weights(quick().setBatchSize(300).setWorkers(1).fit(rows), folder), within(1e-4));
    assertThat(blocks).isEmptyDirectory();
  }
}
