package dev.lockstep.data.internal;

import java.awt.color.ColorSpace;
import java.awt.image.BufferedImage;
import java.awt.image.ColorModel;
import java.awt.image.ComponentColorModel;
import java.awt.image.DataBuffer;
import java.util.stream.IntStream;

/**
 * Resizes an image with a triangle filter, as Pillow's {@code BILINEAR} does. Java 2D would alias,
 * brighten CMYK and grey with alpha, and connect to a display.
 */
final class Resampler {
  private static final float WHITE = 255;
  private static final float[] LUMA = {0.299f, 0.587f, 0.114f};

  /** The weights that one new pixel gives to the old ones from {@code first} on. */
  private static final class Taps {
    final int first;
    final float[] weights;

    Taps(int pixel, int from, int to) {
      double scale = (double) from / to;
      double reach = Math.max(1, scale);
      double centre = (pixel + 0.5) * scale;
      first = Math.max(0, (int) (centre - reach + 0.5));
      weights = new float[Math.min(from, (int) (centre + reach + 0.5)) - first];
      float total = 0;
      for (int i = 0; i < weights.length; i++) {
        weights[i] = (float) Math.max(0, 1 - Math.abs(first + i + 0.5 - centre) / reach);
        total += weights[i];
      }
      for (int i = 0; i < weights.length; i++) {
        weights[i] /= total;
      }
    }

    /** Of a line whose pixels lie {@code stride} apart. */
    float apply(float[] values, int start, int stride) {
      float sum = 0;
      for (int i = 0; i < weights.length; i++) {
        sum += weights[i] * values[start + (first + i) * stride];
      }
      return sum;
    }
  }

  private final BufferedImage image;
  private final int channels;
  private final int width;

  /** One row of the image: red, green, blue and alpha for each pixel, from 0 to 255. */
  private final float[] row;

  Resampler(BufferedImage image, int channels) {
    this.image = image;
    this.channels = channels;
    width = image.getWidth();
    row = new float[4 * width];
  }

  /** {@code [channels, size, size]}. */
  byte[] square(int size) {
    int height = image.getHeight();
    Taps[] across = taps(width, size);
    float[] narrow = new float[channels * height * size];
    for (int y = 0; y < height; y++) {
      read(y);
      flatten();
      for (int channel = 0; channel < channels; channel++) {
        for (int x = 0; x < size; x++) {
          narrow[(channel * height + y) * size + x] = across[x].apply(row, channel, 4);
        }
      }
    }
    Taps[] down = taps(height, size);
    byte[] square = new byte[channels * size * size];
    for (int at = 0; at < square.length; at++) {
      int column = at / (size * size) * height * size + at % size;
      float value = down[at / size % size].apply(narrow, column, size);
      square[at] = (byte) Math.round(Math.max(0, Math.min(WHITE, value)));
    }
    return square;
  }

  private static Taps[] taps(int from, int to) {
    return IntStream.range(0, to).mapToObj(pixel -> new Taps(pixel, from, to)).toArray(Taps[]::new);
  }

  private void read(int y) {
    ColorModel model = image.getColorModel();
    int space = model.getColorSpace().getType();
    boolean known =
        space == ColorSpace.TYPE_GRAY
            || space == ColorSpace.TYPE_RGB
            || space == ColorSpace.TYPE_CMYK;
    if (known && model instanceof ComponentColorModel && !model.isAlphaPremultiplied()) {
      readSamples(y, model);
      return;
    }
    int[] packed = image.getRGB(0, y, width, 1, null, 0, width);
    for (int i = 0; i < row.length; i++) {
      row[i] = Integer.rotateLeft(packed[i / 4], Byte.SIZE * (i % 4 + 2)) & 0xff;
    }
  }

  /** Takes the samples as the file has them, with no colour profile. */
  private void readSamples(int y, ColorModel model) {
    float[] samples = image.getRaster().getPixels(0, y, width, 1, (float[]) null);
    int bands = samples.length / width;
    int colours = model.getNumColorComponents();
    int type = model.getTransferType();
    boolean fractions = type == DataBuffer.TYPE_FLOAT || type == DataBuffer.TYPE_DOUBLE;
    float scale = fractions ? WHITE : WHITE / ((1L << model.getComponentSize(0)) - 1);
    for (int x = 0; x < width; x++) {
      for (int channel = 0; channel < 3; channel++) {
        float value = scale * samples[x * bands + (colours == 1 ? 0 : channel)];
        row[4 * x + channel] =
            colours == 4 ? (WHITE - value) * (1 - scale * samples[x * bands + 3] / WHITE) : value;
      }
      row[4 * x + 3] = model.hasAlpha() ? scale * samples[x * bands + colours] : WHITE;
    }
  }

  /** Lays the row on white, and for one channel puts its grey in the place of its red. */
  private void flatten() {
    for (int at = 0; at < row.length; at += 4) {
      float cover = row[at + 3] / WHITE;
      float grey = 0;
      for (int channel = 0; channel < 3; channel++) {
        row[at + channel] = cover * row[at + channel] + (1 - cover) * WHITE;
        grey += LUMA[channel] * row[at + channel];
      }
      row[at] = channels == 1 ? grey : row[at];
    }
  }
}
