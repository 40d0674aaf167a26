package dev.lockstep.files.internal.text;

import dev.lockstep.BadInputException;
import dev.lockstep.jobs.internal.table.Table;
import dev.lockstep.model.internal.cells.Cells;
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
  private static final long QUOTE = ByteSearch.pattern('"');
  private static final long BACKSLASH = ByteSearch.pattern('\\');
  private static final int OPEN = -1;

  private final TextFile file;
  private final byte[] text;
  private final int limit;
  private final byte[] separator;
  private final long separatorStart;

  /** The separator if it is one byte, and otherwise no byte. */
  private final int shortSeparator;

  private final boolean runs;
  private final boolean padsQuotes;
  private final boolean backslashes;

  private int position;
  private long nextLine;
  private long line;
  private int innerBreaks;
  private int size;

  /** Each is a {@link ByteSearch#range}, complemented if the field has an escape in it. */
  private long[] fields = new long[16];

  private boolean metEscape;

  DelimitedRecords(TextBlock block, Syntax syntax) {
    file = block.file();
    text = block.bytes();
    position = block.from();
    limit = block.to();
    nextLine = block.line();
    line = nextLine;
    separator = syntax.separator().getBytes(StandardCharsets.UTF_8);
    separatorStart = ByteSearch.pattern(separator[0]);
    shortSeparator = separator.length == 1 ? separator[0] : Integer.MAX_VALUE;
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
    boolean marked = (ByteSearch.word(text, position) & 0xffffff) == 0xbfbbef;
    int end = split(marked ? position + 3 : position);
    if (end == OPEN) {
      return false;
    }
    if (end - position > TextFile.MAX_FIELD) {
      checkLengths(end);
    }
    position = ByteSearch.afterBreak(text, end);
    nextLine += 1 + innerBreaks;
    return true;
  }

  /** As {@link #next}, for a caller that wants no fields. It may leave a fault unnoticed. */
  boolean skip() {
    if (position >= limit) {
      return false;
    }
    int at = ByteSearch.find(text, position, QUOTE);
    while (!ByteSearch.isBreak(text[at])) {
      if (text[at] == '"') {
        boolean opens = at == position || text[at - 1] == shortSeparator;
        at = ByteSearch.findEither(text, at + 1, QUOTE, BACKSLASH);
        if (!opens || text[at] != '"' || !endsField(at + 1)) {
          return next();
        }
      }
      at = ByteSearch.find(text, at + 1, QUOTE);
    }
    position = ByteSearch.afterBreak(text, at);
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

  /**
   * A {@link ByteSearch#range}, or a negative number if the field's text differs from its bytes.
   */
  long range(int field) {
    return fields[field];
  }

  boolean quoted(int field) {
    int start = ByteSearch.from(fields[field]);
    return fields[field] < 0 || (start > 0 && text[start - 1] == '"');
  }

  /** Whether any quoted field so far would read otherwise if backslashes escaped. */
  boolean metEscape() {
    return metEscape;
  }

  String text(int field) {
    long range = fields[field];
    if (range >= 0) {
      return ByteSearch.text(text, range);
    }
    int start = ByteSearch.from(~range);
    int end = ByteSearch.to(~range);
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
        "%s: past the limits of %s columns, %s characters a field and %s a row; is a quote left open?"
            .formatted(where, Table.MAX_COLUMNS, TextFile.MAX_FIELD, MAX_ROW));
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
      if (at == OPEN || ByteSearch.isBreak(text[at])) {
        return at;
      }
      at += separator.length;
    }
  }

  /** Like the two below, it adds a field and returns the place of what ends it. */
  private int splitPlain(int start) {
    int at = ByteSearch.find(text, start, separatorStart);
    while (!endsField(at)) {
      at = ByteSearch.find(text, at + 1, separatorStart);
    }
    add(ByteSearch.range(start, at));
    return at;
  }

  private int splitPadded(int start) {
    int at = start;
    if (runs) {
      while (text[at] == ' ' || text[at] == '\t') {
        at++;
      }
      return ByteSearch.isBreak(text[at])
          ? at
          : text[at] == '"' ? splitQuoted(at + 1) : splitPlain(at);
    }
    at = afterPadding(start);
    return text[at] == '"' ? splitQuoted(at + 1) : splitPlain(start);
  }

  private int splitQuoted(int start) {
    boolean escaped = false;
    int at = start;
    while (true) {
      at = ByteSearch.findEither(text, at, QUOTE, BACKSLASH);
      byte found = text[at];
      if (found == '"' && text[at + 1] != '"') {
        add(escaped ? ~ByteSearch.range(start, at) : ByteSearch.range(start, at));
        return endsField(at + 1) ? at + 1 : afterClosingQuote(at + 1);
      } else if (ByteSearch.isBreak(found)) {
        innerBreaks++;
        at = ByteSearch.afterBreak(text, at);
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
    return found == shortSeparator
        || ByteSearch.isBreak(found)
        || (runs && found == '\t')
        || (found == separator[0] && isWholeSeparator(at));
  }

  private boolean isWholeSeparator(int at) {
    int end = Math.min(limit, at + separator.length);
    return Arrays.equals(text, at, end, separator, 0, separator.length);
  }

  private boolean isEscape(int at) {
    return text[at] == '\\' && (text[at + 1] == '"' || text[at + 1] == '\\');
  }

  private boolean isPadding(int field) {
    long range = fields[field];
    return (range < 0
            || text[ByteSearch.from(range)] <= ' '
            || ByteSearch.from(range) == ByteSearch.to(range))
        && Cells.strip(text(field)).isEmpty();
  }

  private void add(long field) {
    if (size == fields.length) {
      grow();
    }
    fields[size++] = field;
  }

  private void grow() {
    if (size == MAX_FIELDS) {
      throw pastLimits(file.where(line));
    }
    fields = Arrays.copyOf(fields, Math.min(MAX_FIELDS, 2 * size));
  }

  private void checkLengths(int end) {
    boolean fits = ByteSearch.characters(text, position, end) <= MAX_ROW;
    for (int field = 0; fits && field < size; field++) {
      fits = text(field).length() <= TextFile.MAX_FIELD;
    }
    if (!fits) {
      throw pastLimits(file.where(line));
    }
  }
}
