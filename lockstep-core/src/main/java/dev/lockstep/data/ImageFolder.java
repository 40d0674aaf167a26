package dev.lockstep.data;

import static java.util.Objects.requireNonNull;

import dev.lockstep.BadInputException;
import dev.lockstep.data.internal.Photo;
import dev.lockstep.internal.Disk;
import dev.lockstep.internal.Json;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Setting;
import dev.lockstep.internal.Spelling;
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
import java.text.Normalizer;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.random.RandomGenerator;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import java.util.stream.StreamSupport;
import org.jspecify.annotations.Nullable;

/**
 * Images in a folder for each class, as RGB floats from 0 to 1 of shape {@code [3, size, size]}.
 * Classes are numbered in the order of their names, and a trainer matches those of other folders by
 * name. Each image is turned upright as its EXIF data says, scaled until its shorter side is {@code
 * resize}, and then cropped.
 *
 * <p>The settings are {@code folder}; {@code size}; {@code resize}, by default the size; {@code
 * augment}, for a crop at a random place and a flip half of the time, in place of the centre;
 * {@code classes}, the names in the order of their numbers; and {@code parallel}.
 */
public final class ImageFolder implements Pipeline.Factory {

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
    List<String> given = root.get("classes").texts();
    root.rejectUnknownKeys();
    Require.that(
        resize <= MOST_SIZE, "an image's size must be at most " + MOST_SIZE + ", not " + resize);

    List<Path> files = imagesIn(folder);
    List<String> lengths =
        files.stream().map(file -> file + " " + folder.resolve(file).toFile().length()).toList();
    String suffix = given.isEmpty() ? "" : "-" + Integer.toHexString(given.hashCode());
    String fingerprint = Integer.toHexString(lengths.hashCode()) + suffix;
    List<String> found = files.stream().map(ImageFolder::classOf).distinct().sorted().toList();
    Dataset labelled = labelled(folder, files, fingerprint, given.isEmpty() ? found : given);
    return Pipeline.of(labelled)
        .parallel(threads)
        .mapRows(
            (row, random) -> {
              Photo photo = Photo.read(folder.resolve(files.get((int) row.inputs().only().item())));
              return Batch.of(
                  crop(photo, resize, size, augment ? random : null), row.labels().only());
            });
  }

  /** Each file's place in the list, with the number of its class. */
  private static Dataset labelled(
      Path folder, List<Path> files, String fingerprint, List<String> classes) {
    Map<String, Integer> numbers = new HashMap<>();
    for (String name : classes) {
      Require.that(
          numbers.putIfAbsent(composed(name), numbers.size()) == null,
          "the classes of " + folder + " have " + Spelling.quote(name) + " twice");
    }
    long[] labels = new long[files.size()];
    for (int i = 0; i < labels.length; i++) {
      String name = classOf(files.get(i));
      Integer number = numbers.get(composed(name));
      if (number == null) {
        String found = folder + " has the class " + Spelling.quote(name);
        throw new BadInputException(
            found + ", which is not among those of the training. " + Spelling.hint(name, classes));
      }
      labels[i] = number;
    }
    FunctionDataset.Reading reading =
        (rows, seed) -> {
          long[] ofRows = Arrays.stream(rows).map(row -> labels[(int) row]).toArray();
          return Batch.of(Tensor.of(rows), Tensor.of(ofRows));
        };
    Function<List<String>, Dataset> renumber =
        others -> labelled(folder, files, fingerprint, others);
    return new FunctionDataset(
        files.size(),
        0,
        1,
        false,
        false,
        () -> fingerprint,
        reading,
        List.copyOf(classes),
        renumber);
  }

  private static String classOf(Path file) {
    return file.getName(0).toString();
  }

  /** File systems differ in whether an accent is a character of its own. */
  private static String composed(String name) {
    return Normalizer.normalize(name, Normalizer.Form.NFC);
  }

  /** Relative to the folder, in order. */
  private static List<Path> imagesIn(Path folder) {
    try (Stream<Path> all = Files.walk(folder, FileVisitOption.FOLLOW_LINKS)) {
      Stream<Path> relative = all.filter(Files::isRegularFile).map(folder::relativize);
      List<Path> files = relative.filter(ImageFolder::isImageOfClass).sorted().toList();
      Require.that(
          !files.isEmpty(), folder + " has no folder with PNG, JPEG, GIF, BMP or TIFF files");
      return files;
    } catch (IOException e) {
      throw Disk.cannotRead(folder, e);
    } catch (UncheckedIOException e) {
      throw Disk.cannotRead(folder, requireNonNull(e.getCause()));
    }
  }

  private static boolean isImageOfClass(Path file) {
    return file.getNameCount() > 1
        && IMAGE.matcher(String.valueOf(file.getFileName())).matches()
        && StreamSupport.stream(file.spliterator(), false)
            .noneMatch(part -> part.toString().startsWith("."));
  }

  private static Tensor crop(Photo photo, int resize, int size, @Nullable RandomGenerator random) {
    double scale = (double) resize / Math.min(photo.width(), photo.height());
    int width = (int) Math.round(photo.width() * scale);
    int height = (int) Math.round(photo.height() * scale);
    int left = random == null ? (width - size) / 2 : random.nextInt(width - size + 1);
    int top = random == null ? (height - size) / 2 : random.nextInt(height - size + 1);
    BufferedImage cut = new BufferedImage(size, size, BufferedImage.TYPE_3BYTE_BGR);
    Graphics2D canvas = cut.createGraphics();
    canvas.setRenderingHint(
        RenderingHints.KEY_INTERPOLATION, RenderingHints.VALUE_INTERPOLATION_BILINEAR);
    photo.draw(canvas, -left, -top, width, height);
    canvas.dispose();
    byte[] pixels = ((DataBufferByte) cut.getRaster().getDataBuffer()).getData();
    Tensor bgr = Tensor.ofBytes(pixels, DType.UINT8, size, size, 3);
    Tensor rgb = random != null && random.nextBoolean() ? bgr.flip(1, 2) : bgr.flip(2);
    return rgb.permute(2, 0, 1).to(DType.FLOAT32).div(255);
  }
}
