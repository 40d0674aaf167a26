package dev.lockstep.files.internal.text;

import com.github.luben.zstd.ZstdInputStream;
import com.github.luben.zstd.ZstdOutputStream;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.SequenceInputStream;
import java.util.Arrays;
import java.util.regex.Pattern;
import java.util.zip.DeflaterOutputStream;
import java.util.zip.GZIPOutputStream;
import java.util.zip.InflaterInputStream;
import org.apache.commons.compress.compressors.bzip2.BZip2CompressorInputStream;
import org.apache.commons.compress.compressors.bzip2.BZip2CompressorOutputStream;
import org.apache.commons.compress.compressors.gzip.GzipCompressorInputStream;
import org.apache.commons.compress.compressors.lz4.FramedLZ4CompressorInputStream;
import org.apache.commons.compress.compressors.lz4.FramedLZ4CompressorOutputStream;
import org.tukaani.xz.LZMA2Options;
import org.tukaani.xz.XZInputStream;
import org.tukaani.xz.XZOutputStream;

/** The ways in which a whole text file may be compressed. */
public enum TextCodec {
  GZIP("\u001f\u008b", "gz|gzip"),
  /** A skippable frame may come first, as pzstd writes it. */
  ZSTD("\\(\u00b5/\u00fd|[P-_]\\*M\u0018", "zst|zstd"),
  /** Text too may start with BZh, so the first block's mark counts as well. */
  BZIP2("BZh[1-9](1AY&SY|\u0017rE8P\u0090)", "bz2|bzip2"),
  XZ("\u00fd7zXZ\0", "xz"),
  LZ4("\u0004\"M\u0018", "lz4"),
  /** Hadoop's default. Its other headers are also text. */
  DEFLATE("x\u009c", "deflate"),
  NONE("", "");

  /** What {@code xz -9} needs, twice over. Zstandard has the same limit of its own. */
  private static final int MOST_KILOBYTES = 128 << 10;

  /** Unless more input follows, zstd-jni overlooks that a later frame ends soon after its start. */
  private static final byte[] EMPTY_FRAME = {'P', '*', 'M', 0x18, 0, 0, 0, 0};

  private final Pattern start;
  private final String extensions;

  TextCodec(String start, String extensions) {
    this.start = Pattern.compile(start);
    this.extensions = extensions;
  }

  /** {@code head} has a character for each of a file's first bytes. */
  public static TextCodec startingWith(String head) {
    return Arrays.stream(values())
        .filter(each -> each.start.matcher(head).lookingAt())
        .findFirst()
        .orElseThrow();
  }

  static TextCodec withExtension(String extension) {
    return Arrays.stream(values())
        .filter(each -> extension.matches(each.extensions))
        .findFirst()
        .orElse(NONE);
  }

  /** Reads all members of a concatenation, and fails where one is cut short. */
  public InputStream reading(InputStream in) throws IOException {
    return switch (this) {
      case GZIP ->
          GzipCompressorInputStream.builder()
              .setInputStream(in)
              .setDecompressConcatenated(true)
              .get();
      case ZSTD ->
          new ZstdInputStream(new SequenceInputStream(in, new ByteArrayInputStream(EMPTY_FRAME)));
      case BZIP2 -> new BZip2CompressorInputStream(in, true);
      case XZ -> new XZInputStream(in, MOST_KILOBYTES);
      case LZ4 -> new FramedLZ4CompressorInputStream(in, true);
      case DEFLATE -> new InflaterInputStream(in);
      case NONE -> in;
    };
  }

  OutputStream writing(OutputStream out) throws IOException {
    return switch (this) {
      case GZIP -> new GZIPOutputStream(out, 1 << 16);
      case ZSTD -> new ZstdOutputStream(out);
      case BZIP2 -> new BZip2CompressorOutputStream(out);
      case XZ -> new XZOutputStream(out, new LZMA2Options(1));
      case LZ4 -> new FramedLZ4CompressorOutputStream(out);
      case DEFLATE -> new DeflaterOutputStream(out);
      case NONE -> out;
    };
  }
}
