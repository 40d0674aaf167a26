package dev.lockstep.files.internal.parquet;

import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;

/** Some bytes of a file. Many ranges may read one channel at once. */
final class FileRange extends InputStream {
  /** Each thread keeps a native buffer as large as its largest read. */
  private static final int MOST_AT_ONCE = 1 << 18;

  private final FileChannel channel;
  private final long end;
  private long position;

  FileRange(FileChannel channel, long start, long end) {
    this.channel = channel;
    this.position = start;
    this.end = end;
  }

  @Override
  public int read() throws IOException {
    byte[] one = new byte[1];
    return read(one, 0, 1) < 0 ? -1 : one[0] & 0xff;
  }

  @Override
  public int read(byte[] into, int at, int length) throws IOException {
    if (position >= end) {
      return -1;
    }
    int wanted = (int) Math.min(Math.min(length, MOST_AT_ONCE), end - position);
    int count = channel.read(ByteBuffer.wrap(into, at, wanted), position);
    position += Math.max(0, count);
    return count;
  }
}
