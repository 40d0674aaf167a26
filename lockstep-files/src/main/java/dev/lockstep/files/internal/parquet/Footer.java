package dev.lockstep.files.internal.parquet;

import static dev.lockstep.files.internal.parquet.Unreadable.check;

import java.io.BufferedInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.FileChannel;
import java.nio.charset.StandardCharsets;
import java.util.List;
import org.apache.parquet.format.ColumnChunk;
import org.apache.parquet.format.FileMetaData;
import org.apache.parquet.format.KeyValue;
import org.apache.parquet.format.RowGroup;
import org.jspecify.annotations.Nullable;

/**
 * What a file says of itself at its end.
 *
 * @param start where it begins, and so where the pages end
 */
record Footer(FileMetaData contents, long start) {
  static final int MAGIC_BYTES = 4;

  private static final int TAIL_BYTES = Integer.BYTES + MAGIC_BYTES;

  static Footer read(FileChannel channel) throws IOException {
    long end = channel.size() - TAIL_BYTES;
    byte[] tail = new FileRange(channel, Math.max(0, end), end + TAIL_BYTES).readNBytes(TAIL_BYTES);
    String text = new String(tail, StandardCharsets.ISO_8859_1);
    if (text.endsWith("PARE")) {
      throw new Unreadable("it is encrypted");
    } else if (end < MAGIC_BYTES || !text.endsWith("PAR1")) {
      throw new Unreadable("it has no footer, so it was cut short or is still being written");
    }
    int length = ByteBuffer.wrap(tail).order(ByteOrder.LITTLE_ENDIAN).getInt();
    check(length > 0 && length <= end - MAGIC_BYTES, "its footer is longer than the file");
    InputStream in = new BufferedInputStream(new FileRange(channel, end - length, end));
    return new Footer(Thrift.read(new FileMetaData(), in, length, "its footer"), end - length);
  }

  /** The row groups that have rows, each with a chunk for each of the schema's leaves. */
  List<RowGroup> rowGroups(int leaves) {
    for (RowGroup group : contents.row_groups) {
      check(
          group.num_rows == 0 || (group.num_rows > 0 && group.columns.size() == leaves),
          "a row group does not fit the schema");
      for (ColumnChunk chunk : group.columns) {
        check(
            chunk.meta_data == null || chunk.meta_data.num_values >= group.num_rows,
            "a row group has more rows than values");
      }
    }
    return contents.row_groups.stream().filter(group -> group.num_rows > 0 && leaves > 0).toList();
  }

  /** What the writer noted under a key. */
  @Nullable String note(String key) {
    if (contents.isSetKey_value_metadata()) {
      for (KeyValue pair : contents.key_value_metadata) {
        if (pair.key.equals(key)) {
          return pair.value;
        }
      }
    }
    return null;
  }
}
