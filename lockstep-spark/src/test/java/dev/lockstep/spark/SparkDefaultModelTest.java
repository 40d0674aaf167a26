package dev.lockstep.spark;

import static dev.lockstep.spark.Local.colours;
import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.internal.Disk;
import java.nio.file.Path;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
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
}
