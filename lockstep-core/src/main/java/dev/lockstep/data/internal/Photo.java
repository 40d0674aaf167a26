package dev.lockstep.data.internal;

import static java.util.Objects.requireNonNull;

import com.drew.imaging.ImageProcessingException;
import com.drew.imaging.jpeg.JpegMetadataReader;
import com.drew.imaging.png.PngChunk;
import com.drew.imaging.png.PngChunkReader;
import com.drew.imaging.png.PngChunkType;
import com.drew.imaging.tiff.TiffMetadataReader;
import com.drew.lang.ByteArrayReader;
import com.drew.lang.StreamReader;
import com.drew.metadata.Metadata;
import com.drew.metadata.exif.ExifIFD0Directory;
import com.drew.metadata.exif.ExifReader;
import dev.lockstep.BadInputException;
import dev.lockstep.internal.Disk;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Spelling;
import java.awt.Graphics2D;
import java.awt.geom.AffineTransform;
import java.awt.geom.Point2D;
import java.awt.image.BufferedImage;
import java.io.BufferedInputStream;
import java.io.ByteArrayInputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Iterator;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.regex.Pattern;
import javax.imageio.ImageIO;
import javax.imageio.ImageReadParam;
import javax.imageio.ImageReader;
import javax.imageio.stream.FileImageInputStream;
import javax.imageio.stream.ImageInputStream;
import javax.imageio.stream.MemoryCacheImageInputStream;
import org.apache.commons.lang3.StringUtils;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/**
 * An image file's pixels as they are stored, and how to turn them upright.
 *
 * @param orientation EXIF's, from 1 to 8; any other number counts as 1
 */
public record Photo(BufferedImage stored, int orientation) {
  private static final long MOST_PIXELS = 100_000_000;
  private static final int LONGEST_SIDE = 65_535;

  /**
   * Encoders write about 10. Each may be a few bytes long, and costs as much as a whole picture.
   */
  private static final int MOST_SCANS = 32;

  private static final int UPRIGHT = 1;
  private static final int LONGEST_TITLE = 400;

  /** A decoder that may pass over pixels keeps so many, each way, for each one that is wanted. */
  private static final int OVERSAMPLING = 4;

  /** JPEG's decoder only warns of these, and fills the rest with grey. */
  private static final Pattern CUT_SHORT = Pattern.compile("(?i)truncated|premature end");

  /** A file, or else its {@code bytes}. {@code title} is what errors call it. */
  public static final class Source {
    private final String title;
    private final @Nullable Path file;
    private final byte[] bytes;

    public Source(Path file) {
      this.file = file;
      title =
          Spelling.printable(StringUtils.abbreviateMiddle(file.toString(), "...", LONGEST_TITLE));
      bytes = new byte[0];
    }

    public Source(byte[] bytes) {
      this.bytes = bytes;
      title = "the picture";
      file = null;
    }

    private ImageInputStream seekable() throws IOException {
      if (file == null) {
        return new MemoryCacheImageInputStream(stream());
      }
      Require.that(Files.isRegularFile(file), "there is no file " + title);
      return new FileImageInputStream(file.toFile());
    }

    private InputStream stream() throws IOException {
      return file == null
          ? new ByteArrayInputStream(bytes)
          : new BufferedInputStream(Files.newInputStream(file));
    }
  }

  private interface Decoding<T> {
    T with(ImageReader reader) throws IOException;
  }

  /** It reads only the header. */
  public static int longerSide(Source source) {
    return decoding(source, reader -> Math.max(reader.getWidth(0), reader.getHeight(0)));
  }

  /** With all its pixels. */
  public static Photo read(Path file) {
    return read(new Source(file), LONGEST_SIDE);
  }

  /**
   * The whole picture, upright and on white, stretched to a square: bytes of the shape {@code
   * [channels, size, size]}. It has 3 channels for RGB, or 1 for grey.
   */
  public static byte[] pixels(Source source, int channels, int size) {
    Photo photo = read(source, OVERSAMPLING * size);
    byte[] square = new Resampler(photo.stored, channels).square(size);
    return photo.orientation == UPRIGHT ? square : photo.turned(square, size);
  }

  /** When it stands upright. */
  public int width() {
    return isTransposed() ? stored.getHeight() : stored.getWidth();
  }

  public int height() {
    return isTransposed() ? stored.getWidth() : stored.getHeight();
  }

  /** Fills a rectangle with it, upright. This changes the canvas's transform. */
  public void draw(Graphics2D canvas, int left, int top, int width, int height) {
    canvas.translate(left, top);
    canvas.transform(toUpright(width, height));
    canvas.drawImage(
        stored, 0, 0, isTransposed() ? height : width, isTransposed() ? width : height, null);
  }

  private byte[] turned(byte[] planes, int size) {
    AffineTransform turn = toUpright(size, size);
    byte[] upright = new byte[planes.length];
    Point2D centre = new Point2D.Double();
    for (int y = 0; y < size; y++) {
      for (int x = 0; x < size; x++) {
        centre.setLocation(x + 0.5, y + 0.5);
        turn.transform(centre, centre);
        int to = ((int) centre.getY()) * size + (int) centre.getX();
        for (int plane = 0; plane < planes.length; plane += size * size) {
          upright[plane + to] = planes[plane + y * size + x];
        }
      }
    }
    return upright;
  }

  private AffineTransform toUpright(int width, int height) {
    return switch (orientation) {
      case 2 -> new AffineTransform(-1, 0, 0, 1, width, 0);
      case 3 -> new AffineTransform(-1, 0, 0, -1, width, height);
      case 4 -> new AffineTransform(1, 0, 0, -1, 0, height);
      case 5 -> new AffineTransform(0, 1, 1, 0, 0, 0);
      case 6 -> new AffineTransform(0, 1, -1, 0, width, 0);
      case 7 -> new AffineTransform(0, -1, -1, 0, width, height);
      case 8 -> new AffineTransform(0, -1, 1, 0, 0, height);
      default -> new AffineTransform();
    };
  }

  private boolean isTransposed() {
    return orientation >= 5 && orientation <= 8;
  }

  /** Each side keeps at least {@code enough} pixels, and fewer than twice that, to bound memory. */
  private static Photo read(Source source, int enough) {
    return decoding(
        source,
        reader -> {
          int across = Math.max(1, reader.getWidth(0) / enough);
          int down = Math.max(1, reader.getHeight(0) / enough);
          ImageReadParam fewer = reader.getDefaultReadParam();
          fewer.setSourceSubsampling(across, down, 0, 0);
          fewer.setSourceProgressivePasses(0, MOST_SCANS);
          AtomicBoolean cut = new AtomicBoolean();
          reader.addIIOReadWarningListener(
              (from, warning) -> cut.compareAndSet(false, CUT_SHORT.matcher(warning).find()));
          BufferedImage image = reader.read(0, fewer);
          if (cut.get()) {
            throw new EOFException();
          }
          return new Photo(image, orientationOf(source, reader.getFormatName()));
        });
  }

  private static <T> T decoding(Source source, Decoding<T> work) {
    try (ImageInputStream in = source.seekable()) {
      Iterator<ImageReader> readers = ImageIO.getImageReaders(in);
      Require.that(
          readers.hasNext(),
          source.title
              + " is not an image in PNG, JPEG, GIF, BMP or TIFF. Convert it, or leave it out.");
      ImageReader reader = readers.next();
      try {
        reader.setInput(in, true, true);
        requireSmall(source, reader.getWidth(0), reader.getHeight(0));
        // A TIFF's tile is decoded whole, and may be larger than the picture.
        if (reader.isImageTiled(0)) {
          requireSmall(source, reader.getTileWidth(0), reader.getTileHeight(0));
        }
        return work.with(reader);
      } catch (BadInputException e) {
        throw e;
      } catch (IOException | RuntimeException e) {
        // Decoders meet damage with all kinds of exceptions.
        boolean ends = e instanceof EOFException || e.getCause() instanceof EOFException;
        String why = ends ? "it ends early" : Spelling.printable(String.valueOf(e.getMessage()));
        throw new BadInputException(
            source.title + " does not decode (" + why + "). Save it again, or leave it out.", e);
      } finally {
        reader.dispose();
      }
    } catch (IOException e) {
      throw Disk.cannotRead(requireNonNull(source.file), e);
    }
  }

  private static void requireSmall(Source source, int width, int height) {
    if ((long) width * height > MOST_PIXELS || Math.max(width, height) > LONGEST_SIDE) {
      throw new BadInputException(
          "%s has more than %s pixels, or %s on a side: it is %s by %s. Scale it down, or leave it out."
              .formatted(source.title, MOST_PIXELS, LONGEST_SIDE, width, height));
    }
  }

  /**
   * Damaged metadata counts as none, as in an image viewer. Only EXIF data is parsed, since a PNG's
   * other chunks may inflate without limit.
   */
  private static int orientationOf(Source source, String format) {
    try (InputStream in = source.stream()) {
      Metadata metadata =
          switch (format.toLowerCase(Locale.ROOT)) {
            case "jpeg" -> JpegMetadataReader.readMetadata(in, List.of(new ExifReader()));
            case "png" -> exifOfPng(in);
            case "tif", "tiff" -> TiffMetadataReader.readMetadata(in);
            default -> new Metadata();
          };
      ExifIFD0Directory exif = metadata.getFirstDirectoryOfType(ExifIFD0Directory.class);
      Integer found = exif == null ? null : exif.getInteger(ExifIFD0Directory.TAG_ORIENTATION);
      return found == null ? UPRIGHT : found;
    } catch (ImageProcessingException | IOException | RuntimeException e) {
      LoggerFactory.getLogger(Photo.class).debug("an image's metadata cannot be read", e);
      return UPRIGHT;
    }
  }

  private static Metadata exifOfPng(InputStream in) throws ImageProcessingException, IOException {
    Metadata metadata = new Metadata();
    for (PngChunk chunk :
        new PngChunkReader().extract(new StreamReader(in), Set.of(PngChunkType.eXIf))) {
      new ExifReader().extract(new ByteArrayReader(chunk.getBytes()), metadata);
    }
    return metadata;
  }
}
