package dev.lockstep.files.internal.parquet;

import static dev.lockstep.files.internal.parquet.Unreadable.check;

import com.github.luben.zstd.Zstd;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.util.zip.GZIPInputStream;
import net.jpountz.lz4.LZ4Factory;
import org.apache.parquet.format.CompressionCodec;
import org.brotli.dec.BrotliInputStream;
import org.xerial.snappy.Snappy;

/** Decompresses pages. */
final class Codecs {
  private Codecs() {}

  /** How many times larger a codec can make its input. */
  static long mostExpansion(CompressionCodec codec) {
    return switch (codec) {
      case SNAPPY -> 32;
      case LZ4, LZ4_RAW -> 256;
      case GZIP -> 1 << 11;
      case ZSTD -> 1 << 15;
      default -> 1 << 24;
    };
  }

  /** Fills the first {@code size} bytes of {@code out} from what remains of {@code in}. */
  static void decompress(CompressionCodec codec, ByteBuffer in, byte[] out, int size) {
    byte[] bytes = in.array();
    int at = in.arrayOffset() + in.position();
    int length = in.remaining();
    try {
      long made =
          switch (codec) {
            // Snappy would write past the array's end.
            case SNAPPY ->
                Snappy.uncompressedLength(bytes, at, length) == size
                    ? Snappy.uncompress(bytes, at, length, out, 0)
                    : -1;
            case ZSTD -> Zstd.decompressByteArray(out, 0, size, bytes, at, length);
            case LZ4_RAW -> lz4(bytes, at, length, out, 0, size);
            case LZ4 -> hadoopLz4(ByteBuffer.wrap(bytes, at, length), out, size);
            case GZIP, BROTLI ->
                stream(codec, new ByteArrayInputStream(bytes, at, length), out, size);
            default ->
                throw new Unreadable(codec + " is not read. Write the file with snappy or zstd.");
          };
      check(made == size, "a page is not of the size that its header says");
    } catch (IOException e) {
      throw Unreadable.damaged("a page does not decompress", e);
    }
  }

  private static int stream(CompressionCodec codec, InputStream packed, byte[] out, int size)
      throws IOException {
    try (InputStream in =
        codec == CompressionCodec.GZIP
            ? new GZIPInputStream(packed, 1 << 14)
            : new BrotliInputStream(packed)) {
      // Reading on to the end has the checksum checked.
      return in.readNBytes(out, 0, size) + (in.read() < 0 ? 0 : 1);
    }
  }

  /**
   * Blocks, each its size and then pieces that start with their length. Arrow and fastparquet once
   * wrote one bare piece under the same codec.
   */
  private static int hadoopLz4(ByteBuffer in, byte[] out, int size) {
    int start = in.arrayOffset() + in.position();
    if (in.remaining() < 2 * Integer.BYTES
        || Integer.compareUnsigned(in.getInt(in.position()), size) > 0) {
      return lz4(in.array(), start, in.remaining(), out, 0, size);
    }
    int made = 0;
    while (made < size) {
      for (int end = made + in.getInt(); made < end; ) {
        int length = in.getInt();
        check(length > 0 && length <= in.remaining(), "a page does not decompress");
        made += lz4(in.array(), in.arrayOffset() + in.position(), length, out, made, size - made);
        in.position(in.position() + length);
      }
    }
    return made;
  }

  private static int lz4(byte[] in, int at, int length, byte[] out, int to, int room) {
    return LZ4Factory.safeInstance().safeDecompressor().decompress(in, at, length, out, to, room);
  }
}
