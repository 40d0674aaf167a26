package dev.lockstep.spark;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.awt.image.BufferedImage;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Random;
import javax.imageio.ImageIO;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class SparkPicturesTest {
  @Test
  void theBinaryFileSourceTrainsAndPredicts(@TempDir Path folder) throws IOException {
    Random random = new Random(0);
    for (int i = 0; i < 32; i++) {
      BufferedImage image = new BufferedImage(8, 8, BufferedImage.TYPE_INT_RGB);
      for (int at = 0; at < 64; at++) {
        image.setRGB(
            at % 8, at / 8, (i % 2 == 0 ? 0xa00000 : 0xa0) + (random.nextInt() & 0x3f3f3f));
      }
      Path ofClass = Files.createDirectories(folder.resolve("label=" + i % 2));
      ImageIO.write(image, "png", ofClass.resolve(i + ".png").toFile());
    }
    Dataset<Row> files =
        Local.SPARK.read().format("binaryFile").load(folder.toString()).select("content", "label");
    Dataset<Row> answered =
        new LockstepEstimator()
            .setVerbose(false)
            .setEpochs(15)
            .setSettings("data.columns.content={type: image, size: 8}")
            .fit(files)
            .transform(files);
    assertThat(answered.where("prediction = label").count()).isEqualTo(32);
  }

  @Test
  void theConfigurationBesideAResNetsWeightsIsReadFromAnotherFileSystem(@TempDir Path folder)
      throws IOException {
    Path weights = Files.writeString(folder.resolve("model.safetensors"), "");
    Files.writeString(folder.resolve("config.json"), "{damaged");
    Dataset<Row> files =
        Local.SPARK.sql("SELECT X'89504e47' AS content, id % 2 AS label FROM range(8)");
    LockstepEstimator estimator =
        new LockstepEstimator()
            .setVerbose(false)
            .setSettings(
                "data.columns.content={type: image, encoder: '%s'}"
                    .formatted(FailingFileSystem.pathOf(weights)));
    assertThatThrownBy(() -> estimator.fit(files)).hasMessageContaining("config.json");
  }
}
