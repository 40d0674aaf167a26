package dev.lockstep.files.internal.parquet;

import static dev.lockstep.files.internal.parquet.Unreadable.check;

import java.io.BufferedInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.FileChannel;
import java.util.zip.CRC32;
import org.apache.parquet.format.ColumnMetaData;
import org.apache.parquet.format.CompressionCodec;
import org.apache.parquet.format.DataPageHeaderV2;
import org.apache.parquet.format.PageHeader;

/** The pages of one column chunk, one at a time. */
final class PageReader {
  /**
   * The array behind a page has this many bytes to spare, so that decoders can read whole words.
   */
  static final int PADDING = Long.BYTES;

  private static final int BUFFER_BYTES = 1 << 12;
  private static final int MOST_HEADER_BYTES = 1 << 24;
  private static final long MOST_PAGE_BYTES =
      Math.min(Runtime.getRuntime().maxMemory() / 4, Integer.MAX_VALUE - 2 * PADDING);

  /**
   * It is overwritten by the next one.
   *
   * @param levels those of a data page of version 2, which are not compressed
   */
  record Page(PageHeader header, ByteBuffer levels, ByteBuffer data) {}

  private final InputStream in;
  private final long mostBytes;
  private final CompressionCodec codec;
  private byte[] stored = {};
  private byte[] expanded = {};

  /** Some writers misstate a chunk's size, so pages may go on to {@code end}. */
  PageReader(FileChannel channel, ColumnMetaData chunk, long end) {
    long dictionary = chunk.dictionary_page_offset;
    long start =
        dictionary >= Footer.MAGIC_BYTES && dictionary < chunk.data_page_offset
            ? dictionary
            : chunk.data_page_offset;
    check(start >= Footer.MAGIC_BYTES && start < end, "the column lies outside the file");
    in = new BufferedInputStream(new FileRange(channel, start, end), BUFFER_BYTES);
    mostBytes = end - start;
    codec = chunk.codec;
  }

  Page next() throws IOException {
    PageHeader header =
        Thrift.read(
            new PageHeader(), in, Math.min(mostBytes, MOST_HEADER_BYTES), "a page's header");
    int length = header.compressed_page_size;
    check(length >= 0 && length <= mostBytes, "a page is longer than the file");
    stored = withRoom(stored, length);
    check(in.readNBytes(stored, 0, length) == length, "a page is longer than the file");
    if (header.isSetCrc()) {
      CRC32 sum = new CRC32();
      sum.update(stored, 0, length);
      check((int) sum.getValue() == header.crc, "a page fails its checksum");
    }
    DataPageHeaderV2 second = header.data_page_header_v2;
    int levels =
        second == null
            ? 0
            : second.repetition_levels_byte_length + second.definition_levels_byte_length;
    ByteBuffer data = ByteBuffer.wrap(stored, levels, length - levels);
    if (codec != CompressionCodec.UNCOMPRESSED
        && data.hasRemaining()
        && (second == null || second.is_compressed)) {
      int size = header.uncompressed_page_size - levels;
      check(
          size >= 0 && size <= length * Codecs.mostExpansion(codec),
          "a page is not of the size that its header says");
      expanded = withRoom(expanded, size);
      Codecs.decompress(codec, data, expanded, size);
      data = ByteBuffer.wrap(expanded, 0, size);
    }
    return new Page(
        header, ByteBuffer.wrap(stored, 0, levels), data.order(ByteOrder.LITTLE_ENDIAN));
  }

  private static byte[] withRoom(byte[] array, int size) {
    if (size > MOST_PAGE_BYTES) {
      String sizes = (size >> 20) + " MB, and the limit is " + (MOST_PAGE_BYTES >> 20) + " MB";
      String advice = "Write the file with smaller pages, or raise -Xmx.";
      throw new Unreadable("a page takes " + sizes + ", a quarter of Java's heap. " + advice);
    }
    return array.length >= size + PADDING ? array : new byte[size + PADDING];
  }
}
