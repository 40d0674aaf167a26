package dev.lockstep.data;

import com.drew.imaging.ImageMetadataReader;
import com.drew.imaging.ImageProcessingException;
import com.drew.metadata.exif.ExifIFD0Directory;
import dev.lockstep.internal.Disk;
import dev.lockstep.internal.Require;
import java.awt.Graphics2D;
import java.awt.geom.AffineTransform;
import java.awt.image.BufferedImage;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Iterator;
import javax.imageio.ImageIO;
import javax.imageio.ImageReader;
import javax.imageio.stream.FileImageInputStream;
import javax.imageio.stream.ImageInputStream;
import org.slf4j.LoggerFactory;

/**
 * An image file's pixels as they are stored, and how to turn them upright.
 *
 * @param orientation EXIF's, from 1 to 8; any other number counts as 1
 */
record Photo(BufferedImage stored, int orientation) {
  private static final long MOST_PIXELS = 100_000_000;
  private static final int UPRIGHT = 1;

  static Photo read(Path file) {
    return new Photo(decode(file), orientationOf(file));
  }

  /** When it stands upright. */
  int width() {
    return isTransposed() ? stored.getHeight() : stored.getWidth();
  }

  int height() {
    return isTransposed() ? stored.getWidth() : stored.getHeight();
  }

  /** Fills a rectangle with it, upright. This changes the canvas's transform. */
  void draw(Graphics2D canvas, int left, int top, int width, int height) {
    canvas.translate(left, top);
    canvas.transform(
        switch (orientation) {
          case 2 -> new AffineTransform(-1, 0, 0, 1, width, 0);
          case 3 -> new AffineTransform(-1, 0, 0, -1, width, height);
          case 4 -> new AffineTransform(1, 0, 0, -1, 0, height);
          case 5 -> new AffineTransform(0, 1, 1, 0, 0, 0);
          case 6 -> new AffineTransform(0, 1, -1, 0, width, 0);
          case 7 -> new AffineTransform(0, -1, -1, 0, width, height);
          case 8 -> new AffineTransform(0, -1, 1, 0, 0, height);
          default -> new AffineTransform();
        });
    canvas.drawImage(
        stored, 0, 0, isTransposed() ? height : width, isTransposed() ? width : height, null);
  }

  private boolean isTransposed() {
    return orientation >= 5 && orientation <= 8;
  }

  private static BufferedImage decode(Path file) {
    try (ImageInputStream in = new FileImageInputStream(file.toFile())) {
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

  /** Damaged metadata counts as none, as in an image viewer. */
  private static int orientationOf(Path file) {
    try {
      ExifIFD0Directory exif =
          ImageMetadataReader.readMetadata(file.toFile())
              .getFirstDirectoryOfType(ExifIFD0Directory.class);
      Integer found = exif == null ? null : exif.getInteger(ExifIFD0Directory.TAG_ORIENTATION);
      return found == null ? UPRIGHT : found;
    } catch (ImageProcessingException | IOException | RuntimeException e) {
      LoggerFactory.getLogger(Photo.class).debug("an image's metadata cannot be read", e);
      return UPRIGHT;
    }
  }
}
