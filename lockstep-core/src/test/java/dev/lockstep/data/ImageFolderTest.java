package dev.lockstep.data;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import dev.lockstep.BadInputException;
import dev.lockstep.Ranks;
import dev.lockstep.internal.Disk;
import dev.lockstep.metrics.Metrics;
import dev.lockstep.model.Model;
import dev.lockstep.nn.Flatten;
import dev.lockstep.nn.Linear;
import dev.lockstep.nn.Losses;
import dev.lockstep.nn.Module;
import dev.lockstep.nn.Sequential;
import dev.lockstep.optim.Sgd;
import dev.lockstep.train.Fit;
import dev.lockstep.train.Replicas;
import dev.lockstep.train.Trainer;
import java.awt.Color;
import java.awt.Graphics2D;
import java.awt.image.BufferedImage;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import javax.imageio.ImageIO;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ImageFolderTest {
  private static final Map<String, Color> COLOURS =
      Map.of("blue", Color.BLUE, "green", Color.GREEN, "red", Color.RED, "white", Color.WHITE);

  @TempDir Path root;

  /** Four images of each colour, in a folder of its name. */
  private Dataset images(String name, Map<String, Object> settings, String... classes) {
    for (String colour : classes) {
      BufferedImage image = new BufferedImage(1, 1, BufferedImage.TYPE_INT_RGB);
      image.setRGB(0, 0, COLOURS.get(colour).getRGB());
      Path folder = root.resolve(name).resolve(colour);
      Disk.createFolder(folder);
      for (int i = 0; i < 4; i++) {
        Disk.publish(
            folder.resolve(i + ".png"), file -> ImageIO.write(image, "png", file.toFile()));
      }
    }
    Map<String, Object> all = new HashMap<>(settings);
    all.putAll(Map.of("folder", root.resolve(name).toString(), "size", 1));
    return new ImageFolder().build(all);
  }

  private Dataset images(String... classes) {
    return images(String.join("-", classes), Map.of(), classes);
  }

  private static Module network() {
    return Sequential.of(new Flatten(), new Linear(3, 3));
  }

  private static Trainer.Builder trainer() {
    return Trainer.builder()
        .model(ImageFolderTest::network)
        .loss(Losses.crossEntropy())
        .metrics(Metrics.accuracy())
        .optimizer(Sgd.builder().learningRate(5).build())
        .epochs(3)
        .replicas(2);
  }

  @Test
  void aValidationFolderThatLacksAClassIsMatchedByNameThroughAnyTransform() {
    Dataset validation =
        Pipeline.of(images("green", "red").map(batch -> batch)).filter(row -> true).slice(1, 8);
    try (Fit fit = trainer().build().fit(images("blue", "green", "red"), validation)) {
      assertThat(fit.history().last().metric("val_accuracy")).isEqualTo(1);
    }
  }

  @Test
  void aSavedModelIsEvaluatedByTheNamesThatItLearnt() {
    Trainer trainer = trainer().build();
    try (Fit fit = trainer.fit(images("blue", "green", "red"))) {
      fit.model().save(root.resolve("run"));
    }
    try (Model model = Model.load(root.resolve("run"), ImageFolderTest::network)) {
      assertThat(trainer.evaluate(model, images("red")).metric("accuracy")).isEqualTo(1);
    }
  }

  @Test
  void trainingOnFromAModelKeepsItsNumbers() {
    try (Fit first = trainer().build().fit(images("blue", "green", "red"));
        Fit second = trainer().initialWeights(first.model()).epochs(1).build().fit(images("red"))) {
      assertThat(second.model().classes()).containsExactly("blue", "green", "red");
      assertThat(second.history().last().metric("loss"))
          .isLessThan(first.history().epochs().get(0).metric("loss"));
    }
  }

  @Test
  void onesOwnLoopIsMatchedToo() {
    Dataset train = images("blue", "green", "red");
    Dataset validation = images("red");
    try (Replicas replicas =
        Replicas.builder()
            .model(ImageFolderTest::network)
            .optimizer(Sgd.builder().learningRate(20).build())
            .build()) {
      replicas.run(
          replica -> {
            for (Batch batch : replica.batches(train, 0)) {
              replica.step(
                  batch,
                  rows ->
                      Losses.crossEntropy()
                          .apply(
                              replica.model().forward(rows.inputs().only()), rows.labels().only()));
            }
            assertThat(
                    replica
                        .evaluate(validation, Losses.crossEntropy(), Metrics.accuracy())
                        .metric("accuracy"))
                .isEqualTo(1);
          });
    }
  }

  @Test
  void ranksWhosePartsLackClassesAgreeOnTheNumbers() {
    List<Dataset> parts = List.of(images("red"), images("blue", "green"));
    Dataset validation = images("blue", "green", "red");
    assertThat(
            Ranks.run(
                2,
                world -> {
                  try (Fit fit =
                      trainer()
                          .communicator(world)
                          .build()
                          .fit(Datasets.partition(parts.get(world.rank())), validation)) {
                    return fit.history().last().metric("val_accuracy");
                  }
                }))
        .containsOnly(1.0);
  }

  @Test
  void aClassThatTrainingLacksIsNamed() {
    assertThatThrownBy(() -> trainer().build().fit(images("blue", "red"), images("red", "white")))
        .isInstanceOf(BadInputException.class)
        .hasMessageContainingAll("\"white\"", "blue, red");
  }

  @Test
  void theClassesCanBeGiven() {
    Dataset images = images("given", Map.of("classes", List.of("red", "green", "blue")), "blue");
    assertThat(images.read(new long[] {0}).labels().only().item()).isEqualTo(2);
  }

  /** Each case has the quarters of the stored image, as EXIF's standard says they are shown. */
  @ParameterizedTest
  @CsvSource({
    "1,0123", "2,1032", "3,3210", "4,2301", "5,0213", "6,2031", "7,3120", "8,1302", "9,0123"
  })
  void aPhotoStandsUpright(short orientation, String shown) throws IOException {
    BufferedImage image = new BufferedImage(64, 32, BufferedImage.TYPE_INT_RGB);
    Graphics2D canvas = image.createGraphics();
    for (int quarter = 0; quarter < 4; quarter++) {
      canvas.setColor(new Color(80 * quarter, 80 * quarter, 80 * quarter));
      canvas.fillRect(quarter % 2 * 32, quarter / 2 * 16, 32, 16);
    }
    ByteArrayOutputStream jpeg = new ByteArrayOutputStream();
    ImageIO.write(image, "jpeg", jpeg);
    int afterJfif = 20;
    ByteBuffer photo = ByteBuffer.allocate(jpeg.size() + 36).put(jpeg.toByteArray(), 0, afterJfif);
    photo.put(
        HexFormat.of()
            .parseHex("ffe10022457869660000" + "4d4d002a00000008" + "0001" + "0112000300000001"));
    photo
        .putShort(orientation)
        .put(new byte[6])
        .put(jpeg.toByteArray(), afterJfif, jpeg.size() - afterJfif);
    Files.write(Files.createDirectory(root.resolve("a")).resolve("photo.jpg"), photo.array());

    Dataset photos = new ImageFolder().build(Map.of("folder", root.toString(), "size", 2));
    double[] red = photos.read(new long[] {0}).inputs().only().select(1, 0).toDoubleArray();
    assertThat(red)
        .containsExactly(
            shown.chars().mapToDouble(quarter -> (quarter - '0') * 80 / 255.0).toArray(),
            within(0.05));
  }
}
