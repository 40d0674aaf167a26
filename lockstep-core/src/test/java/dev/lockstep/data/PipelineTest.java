package dev.lockstep.data;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.lockstep.BadInputException;
import dev.lockstep.nn.Linear;
import dev.lockstep.nn.Losses;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.train.Fit;
import dev.lockstep.train.Trainer;
import java.awt.image.BufferedImage;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.IntStream;
import javax.imageio.ImageIO;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class PipelineTest {
  private static final Pipeline NOISY =
      Pipeline.of(
              Datasets.ofBatches(
                  30, rows -> Batch.of(Tensor.zeros(rows.length, 1), Tensor.of(rows))))
          .filter(row -> row.labels().only().item() >= 10)
          .mapRows(
              (row, random) ->
                  Batch.of(
                      row.inputs().only().add(random.nextDouble()).add(Tensor.rand(1)),
                      row.labels().only()));

  /** Each row's values, epoch by epoch. */
  private static Map<Long, List<Float>> values(Dataset data, int batchSize) {
    Map<Long, List<Float>> values = new TreeMap<>();
    try (BatchStream stream = BatchStream.of(data, BatchPlan.shuffled(30, batchSize, 1), 2)) {
      stream.forEachRemaining(
          batch ->
              IntStream.range(0, batch.rows())
                  .forEach(
                      i ->
                          values
                              .computeIfAbsent(
                                  batch.labels().only().toLongArray()[i], id -> new ArrayList<>())
                              .add(batch.inputs().only().toFloatArray()[i])));
    }
    return values;
  }

  @Test
  void aRowsRandomNumbersDependOnItAndTheEpochAlone() {
    Map<Long, List<Float>> values = values(NOISY, 7);
    assertThat(values.keySet()).hasSize(20).allMatch(id -> id >= 10);
    assertThat(values.values().stream().flatMap(List::stream)).hasSize(40).doesNotHaveDuplicates();
    assertThat(values(NOISY.parallel(3).map(batch -> batch.map(Tensor::copy)), 1))
        .isEqualTo(values);
  }

  @Test
  void aTrainerTakesBatchesThatAFilterHasShortenedOrEmptied() {
    Trainer trainer =
        Trainer.builder()
            .model(() -> new Linear(1, 30))
            .loss(Losses.crossEntropy())
            .batchSize(4)
            .shuffle(false)
            .replicas(2)
            .build();
    try (Fit fit = trainer.fit(NOISY)) {
      assertThat(fit.history().last().rows()).isEqualTo(20);
    }
  }

  @Test
  void anImageIsCroppedAtItsCentreAsRgbAndADamagedOneIsNamed(@TempDir Path folder)
      throws IOException {
    BufferedImage image = new BufferedImage(3, 1, BufferedImage.TYPE_INT_RGB);
    image.setRGB(1, 0, 0xff0033);
    ImageIO.write(
        image, "png", Files.createDirectory(folder.resolve("b")).resolve("1.png").toFile());
    Files.writeString(Files.createDirectory(folder.resolve("a")).resolve("1.jpg"), "not one");
    Dataset images = new ImageFolder().build(Map.of("folder", folder.toString(), "size", 1));
    Batch second = images.read(new long[] {1});
    assertThat(second.inputs().only().toFloatArray()).containsExactly(1, 0, 0.2f);
    assertThat(second.labels().only().toLongArray()).containsExactly(1);
    assertThatThrownBy(() -> images.read(new long[] {0}))
        .isInstanceOf(BadInputException.class)
        .hasMessageContainingAll("row 0", "1.jpg is not an image");
  }
}
