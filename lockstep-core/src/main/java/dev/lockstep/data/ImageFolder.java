package dev.lockstep.data;

import static java.util.Objects.requireNonNull;

import dev.lockstep.internal.Disk;
import dev.lockstep.internal.Json;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Setting;
import dev.lockstep.tensor.DType;
import dev.lockstep.tensor.Tensor;
import java.awt.Graphics2D;
import java.awt.RenderingHints;
import java.awt.image.BufferedImage;
import java.awt.image.DataBufferByte;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.FileVisitOption;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.random.RandomGenerator;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import java.util.stream.StreamSupport;
import javax.imageio.ImageIO;
import javax.imageio.ImageReader;
import org.jspecify.annotations.Nullable;

/**
 * Images in a folder for each class, as RGB floats from 0 to 1 of shape {@code [3, size, size]}.
 * Classes are numbered in the order of their names. Each image is scaled until its shorter side is
 * {@code resize}, and then cropped.
 *
 * <p>The settings are {@code folder}; {@code size}; {@code resize}, by default the size; {@code
 * augment}, for a crop at a random place and a flip half of the time, in place of the centre; and
 * {@code parallel}.
 */
public final class ImageFolder implements Pipeline.Factory {
  private static final long MOST_PIXELS = 100_000_000;
  private static final int MOST_SIZE = 8192;
  private static final Pattern IMAGE = Pattern.compile("(?i)[^.].*\\.(png|jpe?g|gif|bmp|tiff?)");

  public ImageFolder() {}

  @Override
  public Dataset build(Map<String, Object> settings) {
    Setting root =
        Setting.root(Json.MAPPER.valueToTree(settings), key -> "the image folder's settings");
    Path folder = Path.of(root.get("folder").text());
    int size = root.get("size").count(1);
    int resize = root.get("resize").count(size, size);
    boolean augment = root.get("augment").flag(false);
    int threads = root.get("parallel").count(1, 1);
    root.rejectUnknownKeys();
    Require.that(
        resize <= MOST_SIZE, "an image's size must be at most " + MOST_SIZE + ", not " + resize);

    List<Path> files = imagesIn(folder);
    List<String> classes =
        files.stream().map(file -> file.getName(0).toString()).distinct().sorted().toList();
    Map<String, Long> numbers = new HashMap<>();
    classes.forEach(name -> numbers.put(name, (long) numbers.size()));
    String fingerprint =
        Integer.toHexString(
            files.stream()
                .map(file -> file + " " + folder.resolve(file).toFile().length())
                .toList()
                .hashCode());
    Dataset places =
        new Source(
            files.size(),
            0,
            1,
            false,
            false,
            () -> fingerprint,
            (rows, seed) -> Batch.of(Tensor.of(rows), Tensor.of(rows)));
    return Pipeline.of(places)
        .parallel(threads)
        .mapRows(
            (row, random) -> {
              Path file = files.get((int) row.inputs().only().item());
              Tensor label =
                  Tensor.of(new long[] {requireNonNull(numbers.get(file.getName(0).toString()))})
                      .select(0, 0);
              return Batch.of(
                  crop(decode(folder.resolve(file)), resize, size, augment ? random : null), label);
            });
  }

  /** Relative to the folder, in order. */
  private static List<Path> imagesIn(Path folder) {
    try (Stream<Path> all = Files.walk(folder, FileVisitOption.FOLLOW_LINKS)) {
      List<Path> files =
          all.filter(Files::isRegularFile)
              .map(folder::relativize)
              .filter(
                  file ->
                      file.getNameCount() > 1
                          && IMAGE.matcher(String.valueOf(file.getFileName())).matches())
              .filter(
                  file ->
                      StreamSupport.stream(file.spliterator(), false)
                          .noneMatch(part -> part.toString().startsWith(".")))
              .sorted()
              .toList();
      Require.that(
          !files.isEmpty(), folder + " has no folder with PNG, JPEG, GIF, BMP or TIFF files");
      return files;
    } catch (IOException e) {
      throw Disk.cannotRead(folder, e);
    } catch (UncheckedIOException e) {
      throw Disk.cannotRead(folder, requireNonNull(e.getCause()));
    }
  }

  private static BufferedImage decode(Path file) {
    try (javax.imageio.stream.ImageInputStream in =
        new javax.imageio.stream.FileImageInputStream(file.toFile())) {
      Iterator<ImageReader> readers = ImageIO.getImageReaders(in);
      Require.that(readers.hasNext(), file + " is not an image");
      ImageReader reader = readers.next();
      try {
        reader.setInput(in, true, true);
        Require.that(
            (long) reader.getWidth(0) * reader.getHeight(0) <= MOST_PIXELS,
            file + " has more than " + MOST_PIXELS + " pixels");
        return reader.read(0);
      } finally {
        reader.dispose();
      }
    } catch (IOException e) {
      throw Disk.cannotRead(file, e);
    }
  }

  private static Tensor crop(
      BufferedImage image, int resize, int size, @Nullable RandomGenerator random) {
    double scale = (double) resize / Math.min(image.getWidth(), image.getHeight());
    int width = (int) Math.round(image.getWidth() * scale);
    int height = (int) Math.round(image.getHeight() * scale);
    int left = random == null ? (width - size) / 2 : random.nextInt(width - size + 1);
    int top = random == null ? (height - size) / 2 : random.nextInt(height - size + 1);
    BufferedImage cut = new BufferedImage(size, size, BufferedImage.TYPE_3BYTE_BGR);
    Graphics2D canvas = cut.createGraphics();
    canvas.setRenderingHint(
        RenderingHints.KEY_INTERPOLATION, RenderingHints.VALUE_INTERPOLATION_BILINEAR);
    canvas.drawImage(image, -left, -top, width, height, null);
    canvas.dispose();
    Tensor bgr =
        Tensor.ofBytes(
            ((DataBufferByte) cut.getRaster().getDataBuffer()).getData(),
            DType.UINT8,
            size,
            size,
            3);
    Tensor rgb = random != null && random.nextBoolean() ? bgr.flip(1, 2) : bgr.flip(2);
    return rgb.permute(2, 0, 1).to(DType.FLOAT32).div(255);
  }
}
