package dev.lockstep.files.internal;

import dev.lockstep.BadInputException;
import dev.lockstep.jobs.internal.table.Table;
import dev.lockstep.model.internal.Cells;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/**
 * Splits whole lines into records, and those into fields, which are ranges of the block's bytes.
 * The grammar is RFC 4180's, with any line break, padding around quotes, and quotes within unquoted
 * fields.
 */
final class DelimitedRecords {
  static final int MAX_ROW = 4 * TextFile.MAX_FIELD;

  private static final int MAX_FIELDS = 2 * Table.MAX_COLUMNS;
  private static final long QUOTE = Bytes.pattern('"');
  private static final long BACKSLASH = Bytes.pattern('\\');
  private static final int OPEN = -1;

  private final TextFile file;
  private final byte[] text;
  private final int limit;
  private final byte[] separator;
  private final long separatorStart;
  private final boolean runs;
  private final boolean padsQuotes;
  private final boolean backslashes;

  private int position;
  private long nextLine;
  private long line;
  private int innerBreaks;
  private int size;
  private int[] starts = new int[16];

  /** Complemented, for a field with an escape in it. */
  private int[] ends = new int[16];

  private boolean metEscape;

  DelimitedRecords(TextBlock block, Syntax syntax) {
    file = block.file();
    text = block.bytes();
    position = block.from();
    limit = block.to();
    nextLine = block.line();
    line = nextLine;
    separator = syntax.separator().getBytes(StandardCharsets.UTF_8);
    separatorStart = Bytes.pattern(separator[0]);
    runs = syntax.splitsOnRuns();
    padsQuotes = !syntax.separator().isBlank();
    backslashes = syntax.backslashes();
  }

  /** Moves to the next record. False at the block's end, or if a quote is still open there. */
  boolean next() {
    if (position >= limit) {
      return false;
    }
    line = nextLine;
    innerBreaks = 0;
    size = 0;
    // Where files were joined, each may have brought its byte-order mark.
    boolean marked = (Bytes.word(text, position) & 0xffffff) == 0xbfbbef;
    int end = split(marked ? position + 3 : position);
    if (end == OPEN) {
      return false;
    }
    if (end - position > TextFile.MAX_FIELD) {
      checkLengths(end);
    }
    position = Bytes.afterBreak(text, end);
    nextLine += 1 + innerBreaks;
    return true;
  }

  /** As {@link #next}, for a caller that wants no fields. It may leave a fault unnoticed. */
  boolean skip() {
    if (position >= limit) {
      return false;
    }
    int at = Bytes.find(text, position, QUOTE);
    while (text[at] != '"' && !Bytes.isBreak(text[at])) {
      at = Bytes.find(text, at + 1, QUOTE);
    }
    if (text[at] == '"') {
      return next();
    }
    position = Bytes.afterBreak(text, at);
    nextLine++;
    return true;
  }

  /** Where the next record starts. */
  int position() {
    return position;
  }

  long nextLine() {
    return nextLine;
  }

  /** The line on which the record starts. */
  long line() {
    return line;
  }

  int size() {
    return size;
  }

  int start(int field) {
    return starts[field];
  }

  /** Of a field that is not {@link #escaped}. */
  int end(int field) {
    return ends[field];
  }

  /** Whether a field's text differs from its bytes. */
  boolean escaped(int field) {
    return ends[field] < 0;
  }

  boolean quoted(int field) {
    return starts[field] > 0 && text[starts[field] - 1] == '"';
  }

  /** Whether any quoted field so far would read otherwise if backslashes escaped. */
  boolean metEscape() {
    return metEscape;
  }

  String text(int field) {
    int start = starts[field];
    if (!escaped(field)) {
      return new String(text, start, ends[field] - start, StandardCharsets.UTF_8);
    }
    int end = ~ends[field];
    byte[] plain = new byte[end - start];
    int length = 0;
    int at = start;
    while (at < end) {
      at += text[at] == '"' || (backslashes && isEscape(at)) ? 1 : 0;
      plain[length++] = text[at++];
    }
    return new String(plain, 0, length, StandardCharsets.UTF_8);
  }

  /** A field as names are compared. */
  String name(int field) {
    return Cells.composed(Cells.strip(text(field)));
  }

  List<String> names() {
    List<String> names = new ArrayList<>(size);
    for (int field = 0; field < size; field++) {
      names.add(name(field));
    }
    return names;
  }

  /** How many fields there are up to the last that holds more than padding. */
  int filled() {
    int count = size;
    while (count > 0 && isPadding(count - 1)) {
      count--;
    }
    return count;
  }

  /** For when {@link #next} has met an open quote, and the file has ended. */
  BadInputException neverClosed() {
    return new BadInputException(
        file.where(line) + ", field " + (size + 1) + ": a quote is opened and never closed");
  }

  static BadInputException pastLimits(String where) {
    return new BadInputException(
        where
            + ": past the limits of "
            + Table.MAX_COLUMNS
            + " columns, "
            + TextFile.MAX_FIELD
            + " characters a field and "
            + MAX_ROW
            + " a row; is a quote left open?");
  }

  /** Returns the place of the record's line break. */
  private int split(int from) {
    int at = from;
    while (true) {
      byte first = text[at];
      if (first == '"') {
        at = splitQuoted(at + 1);
      } else if (first >= 0 && first <= ' ') {
        at = splitPadded(at);
      } else {
        at = splitPlain(at);
      }
      if (at == OPEN || Bytes.isBreak(text[at])) {
        return at;
      }
      at += separator.length;
    }
  }

  /** Like the two below, it adds a field and returns the place of what ends it. */
  private int splitPlain(int start) {
    int at = Bytes.find(text, start, separatorStart);
    while (!endsField(at)) {
      at = Bytes.find(text, at + 1, separatorStart);
    }
    add(start, at);
    return at;
  }

  private int splitPadded(int start) {
    int at = start;
    if (runs) {
      while (text[at] == ' ' || text[at] == '\t') {
        at++;
      }
      return Bytes.isBreak(text[at]) ? at : text[at] == '"' ? splitQuoted(at + 1) : splitPlain(at);
    }
    at = afterPadding(start);
    return text[at] == '"' ? splitQuoted(at + 1) : splitPlain(start);
  }

  private int splitQuoted(int start) {
    boolean escaped = false;
    int at = start;
    while (true) {
      at = Bytes.findEither(text, at, QUOTE, BACKSLASH);
      byte found = text[at];
      if (found == '"' && text[at + 1] != '"') {
        add(start, escaped ? ~at : at);
        return endsField(at + 1) ? at + 1 : afterClosingQuote(at + 1);
      } else if (Bytes.isBreak(found)) {
        innerBreaks++;
        at = Bytes.afterBreak(text, at);
        if (at >= limit) {
          return OPEN;
        }
      } else {
        metEscape |= isEscape(at);
        boolean escapes = found == '"' || (backslashes && isEscape(at));
        escaped |= escapes;
        at += escapes ? 2 : 1;
      }
    }
  }

  private int afterClosingQuote(int from) {
    int at = afterPadding(from);
    if (!endsField(at)) {
      throw new BadInputException(
          file.where(line)
              + ": text follows a closing quote; a quote inside a quoted field is written twice");
    }
    return at;
  }

  private int afterPadding(int from) {
    int at = from;
    while (padsQuotes && text[at] >= 0 && text[at] <= ' ' && !endsField(at)) {
      at++;
    }
    return at;
  }

  private boolean endsField(int at) {
    byte found = text[at];
    if (found == separator[0]) {
      return separator.length == 1 || isWholeSeparator(at);
    }
    return Bytes.isBreak(found) || (runs && found == '\t');
  }

  private boolean isWholeSeparator(int at) {
    int end = Math.min(limit, at + separator.length);
    return Arrays.equals(text, at, end, separator, 0, separator.length);
  }

  private boolean isEscape(int at) {
    return text[at] == '\\' && (text[at + 1] == '"' || text[at + 1] == '\\');
  }

  private boolean isPadding(int field) {
    return starts[field] == ends[field]
        || (text[starts[field]] <= ' ' && Cells.strip(text(field)).isEmpty());
  }

  private void add(int start, int end) {
    if (size == starts.length) {
      grow();
    }
    starts[size] = start;
    ends[size++] = end;
  }

  private void grow() {
    if (size == MAX_FIELDS) {
      throw pastLimits(file.where(line));
    }
    starts = Arrays.copyOf(starts, Math.min(MAX_FIELDS, 2 * size));
    ends = Arrays.copyOf(ends, starts.length);
  }

  private void checkLengths(int end) {
    boolean fits = Bytes.characters(text, position, end) <= MAX_ROW;
    for (int field = 0; fits && field < size; field++) {
      fits = text(field).length() <= TextFile.MAX_FIELD;
    }
    if (!fits) {
      throw pastLimits(file.where(line));
    }
  }
}
