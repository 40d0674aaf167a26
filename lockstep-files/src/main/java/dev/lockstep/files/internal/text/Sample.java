package dev.lockstep.files.internal.text;

import dev.lockstep.BadInputException;
import java.nio.charset.MalformedInputException;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The first records of a delimited file as one syntax splits them, less those with nothing in them.
 *
 * @param fault what ended them early, which may only be that the sample ends within quotes
 */
record Sample(List<Row> rows, @Nullable BadInputException fault) {
  private static final int BYTES = 1 << 18;
  private static final int ROWS = 2000;

  /**
   * A record, which becomes strings only when asked.
   *
   * @param filled as in {@link DelimitedRecords#filled}
   */
  record Row(
      TextBlock text, Syntax syntax, long nextLine, int size, int filled, boolean startsQuoted) {
    /** Without their padding. */
    List<String> fields() {
      DelimitedRecords record = new DelimitedRecords(text, syntax);
      record.next();
      return record.names();
    }
  }

  /** The first lines, whole, and at least four of them unless they are past all limits. */
  static TextBlock firstLines(TextBuffer buffer) {
    boolean more = true;
    while (more && isShort(buffer.lines())) {
      more = buffer.pending().length() < 4 * DelimitedRecords.MAX_ROW && buffer.readMore();
    }
    requireText(buffer.pending());
    TextBlock lines = buffer.lines();
    if (lines.length() == 0 && buffer.pending().length() > DelimitedRecords.MAX_ROW) {
      throw DelimitedRecords.pastLimits(lines.file().where(lines.line()));
    }
    TextBlock sample = lines.until(endOfSample(lines));
    sample.validate();
    return sample;
  }

  static Sample of(TextBlock text, Syntax syntax) {
    List<Row> rows = new ArrayList<>();
    DelimitedRecords records = new DelimitedRecords(text, syntax);
    try {
      for (int from = text.from(); rows.size() < ROWS && from < text.to(); ) {
        if (!records.next()) {
          throw records.neverClosed();
        }
        int to = records.position();
        int filled = records.filled();
        if (filled > 0) {
          TextBlock own = new TextBlock(text.file(), text.bytes(), from, to, records.line());
          rows.add(
              new Row(own, syntax, records.nextLine(), records.size(), filled, records.quoted(0)));
        }
        from = to;
      }
      return new Sample(rows, null);
    } catch (BadInputException e) {
      Sample escaped =
          records.metEscape() && !syntax.backslashes()
              ? of(text, syntax.withBackslashes(true))
              : null;
      return escaped != null && escaped.rows.size() > rows.size() ? escaped : new Sample(rows, e);
    }
  }

  private static boolean isShort(TextBlock lines) {
    return endOfSample(lines) == lines.to();
  }

  private static int endOfSample(TextBlock lines) {
    if (lines.length() <= BYTES) {
      return lines.to();
    }
    int end = lines.from();
    for (int line = 0; line < 4 && end < lines.to(); line++) {
      end = ByteSearch.nextLine(lines.bytes(), end);
    }
    return Math.max(end, ByteSearch.nextLine(lines.bytes(), lines.from() + BYTES));
  }

  private static void requireText(TextBlock text) {
    byte[] bytes = text.bytes();
    long line = text.line();
    int end = Math.min(text.to(), text.from() + BYTES);
    // The zeros after the text end each search.
    for (int at = ByteSearch.find(bytes, text.from(), 0);
        at < end;
        at = ByteSearch.find(bytes, at + 1, 0)) {
      if (bytes[at] == 0) {
        throw new BadInputException(
            text.file().where(line)
                + " is not text: it is neither CSV, JSON Lines nor Parquet. If it is text, set"
                + " data.encoding, such as utf-16le.",
            new MalformedInputException(1));
      }
      line += bytes[at] == '\n' ? 1 : 0;
    }
  }
}
