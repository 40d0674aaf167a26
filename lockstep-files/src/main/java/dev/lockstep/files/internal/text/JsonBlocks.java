package dev.lockstep.files.internal.text;

import dev.lockstep.BadInputException;
import java.io.ByteArrayInputStream;
import java.util.function.BiConsumer;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Divides a JSON file's rows among tasks. A line break between a closing and an opening brace can
 * only be between rows, so JSON Lines are cut there. Text with no such place, as an array is, is
 * parsed by the caller's thread.
 */
final class JsonBlocks implements AutoCloseable {
  /** One task's rows. */
  static final class Block {
    private final JsonRows rows;
    private final long lastCharacter;
    private int room;
    private boolean endsText;

    private Block(JsonRows rows, int mostRows, long lastCharacter) {
      this.rows = rows;
      this.lastCharacter = lastCharacter;
      room = mostRows;
    }

    /** As {@link JsonRows#next}. */
    boolean next(BiConsumer<String, @Nullable Object> cells) {
      if (room-- == 0 || rows.charactersRead() > lastCharacter) {
        return false;
      }
      endsText = !rows.next(cells);
      return !endsText;
    }

    long line() {
      return rows.line();
    }
  }

  private final TextBuffer buffer;
  private @Nullable JsonRows stream;
  private boolean ended;

  /** Takes over the buffer. */
  JsonBlocks(TextBuffer buffer) {
    this.buffer = buffer;
  }

  /** A task that has {@code work} take all of about {@code mostRows} rows; null at the end. */
  <T> @Nullable Supplier<T> next(int mostRows, Function<Block, T> work) {
    if (ended) {
      return null;
    }
    try {
      TextBlock text = stream == null ? cut(mostRows) : null;
      if (text != null) {
        return () -> work.apply(new Block(rowsOf(text), Integer.MAX_VALUE, Long.MAX_VALUE));
      }
      if (stream == null) {
        stream = new JsonRows(buffer.pending().file(), buffer.rest(), buffer.pending().line());
      }
      Block block = new Block(stream, mostRows, stream.charactersRead() + TextBuffer.BLOCK_BYTES);
      T made = work.apply(block);
      ended = block.endsText;
      return () -> made;
    } catch (BadInputException e) {
      // As a task, it takes its turn after the faults of earlier rows.
      ended = true;
      return () -> {
        throw e;
      };
    }
  }

  double progress() {
    return buffer.progress();
  }

  @Override
  public void close() {
    buffer.close();
  }

  private static JsonRows rowsOf(TextBlock text) {
    return new JsonRows(
        text.file(),
        new ByteArrayInputStream(text.bytes(), text.from(), text.length()),
        text.line());
  }

  /** Null if there is no place to cut. */
  private @Nullable TextBlock cut(int mostLines) {
    do {
      TextBlock lines = buffer.lines();
      int cut = lines.from();
      int count = 0;
      int at = lines.from();
      for (int line = 0; at < lines.to() && (line <= mostLines || count == 0); line++) {
        if (line > 0 && lines.bytes()[at] == '{' && followsObject(lines, at)) {
          cut = at;
          count = line;
        }
        at = ByteSearch.nextLine(lines.bytes(), at);
      }
      if (count > 0) {
        buffer.consume(cut, lines.line() + count);
        return lines.until(cut);
      }
    } while (buffer.pending().length() < 2 * TextBuffer.BLOCK_BYTES && buffer.readMore());
    return null;
  }

  private static boolean followsObject(TextBlock text, int place) {
    int at = place - 1;
    while (at > text.from() && Character.isWhitespace(text.bytes()[at])) {
      at--;
    }
    return text.bytes()[at] == '}';
  }
}
