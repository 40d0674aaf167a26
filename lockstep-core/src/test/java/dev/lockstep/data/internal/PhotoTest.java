package dev.lockstep.data.internal;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import java.awt.Transparency;
import java.awt.color.ColorSpace;
import java.awt.image.BufferedImage;
import java.awt.image.ColorModel;
import java.awt.image.ComponentColorModel;
import java.awt.image.DataBuffer;
import java.awt.image.IndexColorModel;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Base64;
import java.util.HexFormat;
import java.util.stream.IntStream;
import javax.imageio.IIOImage;
import javax.imageio.ImageIO;
import javax.imageio.ImageWriteParam;
import javax.imageio.ImageWriter;
import javax.imageio.stream.MemoryCacheImageOutputStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class PhotoTest {
  /** Pillow's TIFF of one pixel in CMYK: 55, 155, 205 and 51. */
  private static final String CMYK =
      "SUkqAAgAAAAKAAABBAABAAAAAQAAAAEBBAABAAAAAQAAAAIBAwAEAAAAhgAAAAMBAwABAAAAAQAAAAYBAwABAAAABQAAABEBBAABAAAAjgAAABUBAwABAAAABAAAABYBBAABAAAAAQAAABcBBAABAAAABAAAABwBAwABAAAAAQAAAAAAAAAIAAgACAAIADebzTM=";

  private static byte[] file(BufferedImage image, String format) throws IOException {
    ByteArrayOutputStream out = new ByteArrayOutputStream();
    assertThat(ImageIO.write(image, format, out)).isTrue();
    return out.toByteArray();
  }

  private static int[] pixels(byte[] file, int channels, int size) {
    byte[] bytes = Photo.pixels(new Photo.Source(file), channels, size);
    return IntStream.range(0, bytes.length).map(at -> bytes[at] & 0xff).toArray();
  }

  private static byte[] png(ColorModel model, int... samples) throws IOException {
    BufferedImage image =
        new BufferedImage(model, model.createCompatibleWritableRaster(1, 1), false, null);
    image.getRaster().setPixel(0, 0, samples);
    return file(image, "png");
  }

  private static ColorModel model(int space, boolean alpha, int type) {
    int transparency = alpha ? Transparency.TRANSLUCENT : Transparency.OPAQUE;
    return new ComponentColorModel(ColorSpace.getInstance(space), alpha, false, transparency, type);
  }

  @Test
  void everyKindOfPixelGivesItsOwnColour() throws IOException {
    assertThat(pixels(png(model(ColorSpace.CS_GRAY, false, DataBuffer.TYPE_USHORT), 25_700), 3, 1))
        .containsExactly(100, 100, 100);
    assertThat(pixels(png(model(ColorSpace.CS_GRAY, true, DataBuffer.TYPE_BYTE), 100, 255), 3, 1))
        .containsExactly(100, 100, 100);
    byte[] faint = png(model(ColorSpace.CS_sRGB, true, DataBuffer.TYPE_BYTE), 0, 55, 255, 51);
    assertThat(pixels(faint, 3, 1)).containsExactly(204, 215, 255);
    assertThat(pixels(faint, 1, 1)).containsExactly(216);
    ColorModel palette = new IndexColorModel(8, 2, new byte[] {0, 0, 0, 10, 20, 30}, 0, false);
    assertThat(pixels(png(palette, 1), 3, 1)).containsExactly(10, 20, 30);
    assertThat(pixels(Base64.getDecoder().decode(CMYK), 3, 1)).containsExactly(160, 80, 40);
  }

  @Test
  void aFinePatternIsAveragedAndTheEdgesAreKept() throws IOException {
    BufferedImage wide = new BufferedImage(60, 8, BufferedImage.TYPE_BYTE_GRAY);
    for (int at = 0; at < 60 * 8; at++) {
      int x = at % 60;
      wide.getRaster().setSample(x, at / 60, 0, x < 15 ? 0 : x % 2 * 200);
    }
    double[] row = Arrays.stream(pixels(file(wide, "png"), 1, 8)).asDoubleStream().toArray();
    assertThat(row[0]).isZero();
    assertThat(Arrays.copyOfRange(row, 3, 8))
        .containsExactly(new double[] {100, 100, 100, 100, 100}, within(5.0));
  }

  @Test
  void aTiffWhoseTileIsHugeIsRefused() {
    ByteBuffer tiff = ByteBuffer.allocate(200).put(HexFormat.of().parseHex("4d4d002a000000080008"));
    int[] fields = {256, 1, 257, 1, 258, 8, 262, 1, 322, 40_000, 323, 40_000, 324, 150, 325, 1};
    for (int at = 0; at < fields.length; at += 2) {
      tiff.putShort((short) fields[at]).putShort((short) 4).putInt(1).putInt(fields[at + 1]);
    }
    assertThatThrownBy(() -> pixels(tiff.array(), 1, 8)).hasMessageContaining("40000 by 40000");
  }

  @Test
  @Timeout(10)
  void aJpegOfEndlessScansIsDecodedFromItsFirst() throws IOException {
    ByteArrayOutputStream out = new ByteArrayOutputStream();
    ImageWriter writer = ImageIO.getImageWritersByFormatName("jpeg").next();
    ImageWriteParam progressive = writer.getDefaultWriteParam();
    progressive.setProgressiveMode(ImageWriteParam.MODE_DEFAULT);
    try (MemoryCacheImageOutputStream stream = new MemoryCacheImageOutputStream(out)) {
      writer.setOutput(stream);
      BufferedImage black = new BufferedImage(1000, 1000, BufferedImage.TYPE_BYTE_GRAY);
      writer.write(null, new IIOImage(black, null, null), progressive);
    }
    String jpeg = HexFormat.of().formatHex(out.toByteArray());
    int last = jpeg.lastIndexOf("ffda");
    String scans = jpeg.substring(last, jpeg.length() - 4).repeat(50_000);
    assertThat(pixels(HexFormat.of().parseHex(jpeg.substring(0, last) + scans + "ffd9"), 1, 8))
        .containsOnly(0);
  }

  /** The stored picture is bright at its top left, and grey at its top right. */
  @ParameterizedTest
  @CsvSource({"1,0,1", "2,1,0", "3,3,2", "4,2,3", "5,0,2", "6,1,3", "7,3,1", "8,2,0"})
  void exifTurnsItUpright(int orientation, int bright, int grey) throws IOException {
    BufferedImage image = new BufferedImage(32, 16, BufferedImage.TYPE_BYTE_GRAY);
    for (int at = 0; at < 32 * 8; at++) {
      image.getRaster().setSample(at % 32, at / 32, 0, at % 32 < 16 ? 240 : 120);
    }
    String exif =
        "ffe10022457869660000" + "4d4d002a00000008" + "0001011200030000000100%02x000000000000";
    String jpeg = HexFormat.of().formatHex(file(image, "jpeg"));
    byte[] turned =
        HexFormat.of().parseHex("ffd8" + exif.formatted(orientation) + jpeg.substring(4));
    int[] all = pixels(turned, 1, 8);
    double[] expected = new double[4];
    expected[bright] = 240;
    expected[grey] = 120;
    assertThat(new double[] {all[0], all[7], all[56], all[63]})
        .containsExactly(expected, within(4.0));
  }
}
