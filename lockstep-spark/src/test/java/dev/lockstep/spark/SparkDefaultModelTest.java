package dev.lockstep.spark;

import static dev.lockstep.spark.Local.colours;
import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.internal.Disk;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class SparkDefaultModelTest {
  /** It learns too slowly to stop early. */
  private static LockstepEstimator slow() {
    return new LockstepEstimator()
        .setVerbose(false)
        .setWorkers(1)
        .setSettings(
            "model={members: 2, hidden: [2], dropout: 0}",
            "optimizer.lr=0.0001",
            "checkpoint={at_epoch_end: false, every_steps: 100}");
  }

  @Test
  void aFitThatNamedNoEpochsGoesOnWithMore(@TempDir Path folder) {
    Dataset<Row> rows = colours(30);
    int epochs = slow().setCheckpointDir(folder.toString()).fit(rows).history().size();
    LockstepModel resumed =
        slow().setResumeFrom(Disk.list(folder).get(0).toString()).setEpochs(epochs + 1).fit(rows);
    assertThat(resumed.history()).hasSize(epochs + 1);
    assertThat(resumed.history().get(epochs).toString()).contains("val_loss");
  }

  @Test
  void aTextIsFittedOverAllPartitionsAndPredictedAsItIsWritten() {
    List<String> topics = List.of("refund", "delivery");
    Dataset<Row> rows =
        Local.frame(
            "note string, label double",
            IntStream.range(0, 60)
                .mapToObj(
                    row ->
                        RowFactory.create(
                            "about the " + topics.get(row / 30) + " of order " + row % 30,
                            row < 30 ? 0.0 : 1.0)));
    LockstepModel model =
        new LockstepEstimator()
            .setVerbose(false)
            .setEpochs(10)
            .setSettings("data.columns.note=text")
            .fit(rows.repartition(3));
    Dataset<Row> asked =
        Local.frame(
            "note string", Stream.of("Refunds?", "a late DELIVERY").map(RowFactory::create));
    assertThat(Local.doubles(model.transform(asked), "prediction")).containsExactly(0, 1);
  }
}
