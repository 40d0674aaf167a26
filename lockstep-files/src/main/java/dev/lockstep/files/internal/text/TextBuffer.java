package dev.lockstep.files.internal.text;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.SequenceInputStream;
import org.apache.commons.io.IOUtils;
import org.apache.commons.io.input.BoundedInputStream;

/**
 * One pass over a {@link TextFile}: the text that has been read and not yet consumed. Each {@link
 * #readMore} takes a new array, so other threads may keep the blocks that it has given.
 */
final class TextBuffer implements AutoCloseable {
  static final int BLOCK_BYTES = 4 << 20;

  /** Reads start small, since many files are. */
  private static final int FIRST_BYTES = 1 << 16;

  private final TextFile file;
  private final long fileBytes;
  private final BoundedInputStream stored;
  private final InputStream text;
  private byte[] bytes = new byte[ByteSearch.SLACK];
  private int position;
  private int endOfLines;
  private int end;
  private long line = 1;
  private boolean ended;

  /** Starts at {@code firstLine}, counted from 1, with some of it read. */
  static TextBuffer open(TextFile file, long firstLine) {
    InputStream in = null;
    try {
      in = file.open();
      TextBuffer buffer = new TextBuffer(file, in);
      in = buffer.text;
      buffer.readMore();
      buffer.skipTo(firstLine);
      in = null;
      return buffer;
    } catch (IOException e) {
      throw file.unreadable(e);
    } finally {
      IOUtils.closeQuietly(in);
    }
  }

  private TextBuffer(TextFile file, InputStream in) throws IOException {
    this.file = file;
    fileBytes = file.size();
    stored = BoundedInputStream.builder().setInputStream(in).get();
    text = file.utf8(stored);
  }

  /**
   * The whole lines, each with its break. Blank lines at their end are held back until text follows
   * them, and so are left out at the end of the file.
   */
  TextBlock lines() {
    return new TextBlock(file, bytes, position, Math.max(position, endOfLines), line);
  }

  /** All that has been read, which may end within a character. */
  TextBlock pending() {
    return new TextBlock(file, bytes, position, end, line);
  }

  /** The pending text and all after it, in place of any further use of this buffer. */
  InputStream rest() {
    return new SequenceInputStream(new ByteArrayInputStream(bytes, position, end - position), text);
  }

  /** Drops the text before {@code place}, where line {@code number} starts. */
  void consume(int place, long number) {
    position = place;
    line = number;
  }

  void skipTo(long number) {
    while (line < number) {
      if (position < endOfLines) {
        consume(ByteSearch.nextLine(bytes, position), line + 1);
        continue;
      }
      if (position < end && !ByteSearch.isBreak(bytes[position])) {
        // A line that is skipped need not fit in memory.
        position = Math.max(position, end - 2);
      }
      if (!readMore()) {
        return;
      }
    }
  }

  /** False at the end of the file, where nothing changes. */
  boolean readMore() {
    if (ended) {
      return false;
    }
    int kept = end - position;
    int size = (int) Math.max(2L * kept, Math.min(BLOCK_BYTES, Math.max(FIRST_BYTES, 5L * end)));
    byte[] larger = new byte[size + ByteSearch.SLACK];
    System.arraycopy(bytes, position, larger, 0, kept);
    bytes = larger;
    position = 0;
    try {
      end = kept + text.readNBytes(bytes, kept, size - kept);
    } catch (IOException e) {
      throw file.unreadable(e);
    }
    ended = end < size;
    if (ended && end > 0 && bytes[end - 1] != '\n') {
      bytes[end++] = '\n';
    }
    endOfLines = findEndOfLines();
    return true;
  }

  /** Whether no more lines will come. */
  boolean isDrained() {
    return ended && position >= endOfLines;
  }

  /** The share of the file that has been read. */
  double progress() {
    return Math.min(1, (double) stored.getCount() / Math.max(1, fileBytes));
  }

  @Override
  public void close() {
    IOUtils.closeQuietly(text);
  }

  private int findEndOfLines() {
    // The other half of a CRLF may be yet to come.
    int last = end > 0 && bytes[end - 1] == '\r' ? end - 1 : end;
    while (last > 0 && !ByteSearch.isBreak(bytes[last - 1])) {
      last--;
    }
    int firstBreak = last;
    while (firstBreak > 0 && ByteSearch.isBreak(bytes[firstBreak - 1])) {
      firstBreak--;
    }
    if (firstBreak > 0) {
      return ByteSearch.afterBreak(bytes, firstBreak);
    }
    return ended ? 0 : last;
  }
}
