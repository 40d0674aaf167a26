package dev.lockstep.files.internal;

import static java.util.Objects.requireNonNull;

import de.siegmar.fastcsv.reader.CloseableIterator;
import de.siegmar.fastcsv.reader.CsvParseException;
import de.siegmar.fastcsv.reader.CsvReader;
import de.siegmar.fastcsv.reader.CsvRecord;
import de.siegmar.fastcsv.reader.CsvRecordHandler;
import de.siegmar.fastcsv.reader.FieldMismatchStrategy;
import dev.lockstep.BadInputException;
import dev.lockstep.jobs.internal.table.Table;
import dev.lockstep.model.internal.Cells;
import java.io.IOException;
import java.io.Reader;
import java.io.StringReader;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Splits text into records, skipping those with nothing in them. A space separates by runs. */
final class DelimitedRecords implements AutoCloseable {
  static final int MAX_ROW = 4 * TextFile.MAX_FIELD;

  /** A last line of our own. If it does not arrive as a record, an open quote has swallowed it. */
  private static final String END = "\0end";

  private final TextFile file;
  private final char separator;
  private final CloseableIterator<CsvRecord> records;
  private long line;

  DelimitedRecords(TextFile file, Reader text, char separator) {
    this.file = file;
    this.separator = separator;
    line = file.skip();
    records =
        CsvReader.builder()
            .fieldSeparator(separator)
            .skipEmptyLines(false)
            .extraFieldStrategy(FieldMismatchStrategy.IGNORE)
            .missingFieldStrategy(FieldMismatchStrategy.IGNORE)
            .trimWhitespacesAroundQuotes(!Character.isWhitespace(separator))
            .maxBufferSize(MAX_ROW)
            .build(
                CsvRecordHandler.of(
                    limits ->
                        limits
                            .maxFieldSize(TextFile.MAX_FIELD)
                            .maxRecordSize(MAX_ROW)
                            .maxFields(2 * Table.MAX_COLUMNS)),
                new Ended(text, separator == ' '))
            .iterator();
  }

  /** The next record's fields, or null at the end. */
  @Nullable List<String> next() {
    while (true) {
      List<String> fields = read();
      if (fields.get(fields.size() - 1).endsWith(END)) {
        if (fields.size() > 1 || !fields.get(0).equals(END)) {
          throw new BadInputException(
              where() + ", field " + fields.size() + ": a quote is opened and never closed");
        }
        return null;
      }
      for (String field : fields) {
        if (!Cells.strip(field).isEmpty()) {
          return separator == ' '
              ? fields.stream().filter(each -> !each.isEmpty()).toList()
              : fields;
        }
      }
    }
  }

  /** The file, and the line on which the last record starts. */
  String where() {
    return file.path() + ":" + line;
  }

  @Override
  public void close() {
    try {
      records.close();
    } catch (IOException e) {
      throw file.unreadable(e);
    }
  }

  private List<String> read() {
    try {
      CsvRecord record = records.next();
      line = file.skip() + record.getStartingLineNumber();
      return record.getFields();
    } catch (UncheckedIOException e) {
      throw file.unreadable(requireNonNull(e.getCause()));
    } catch (CsvParseException e) {
      String cause = String.valueOf(Objects.requireNonNullElse(e.getCause(), e).getMessage());
      String problem =
          cause.toLowerCase(Locale.ROOT).contains("max")
              ? "past the limits of "
                  + Table.MAX_COLUMNS
                  + " columns, "
                  + TextFile.MAX_FIELD
                  + " characters a field and "
                  + MAX_ROW
                  + " a row; is a quote left open?"
              : "text follows a closing quote; a quote inside a quoted field is written twice";
      Matcher start = Pattern.compile("line (\\d+)").matcher(String.valueOf(e.getMessage()));
      throw new BadInputException(
          file.path()
              + ":"
              + (start.find() ? file.skip() + Long.parseLong(start.group(1)) : line + 1)
              + ": "
              + problem,
          e);
    }
  }

  /** The text, and then {@link #END}. */
  private static final class Ended extends Reader {
    private final Reader text;
    private final boolean tabsAreSpaces;
    private final Reader end = new StringReader("\n" + END);

    Ended(Reader text, boolean tabsAreSpaces) {
      this.text = text;
      this.tabsAreSpaces = tabsAreSpaces;
    }

    @Override
    public int read(char[] buffer, int offset, int length) throws IOException {
      int count = text.read(buffer, offset, length);
      for (int i = offset; tabsAreSpaces && i < offset + count; i++) {
        buffer[i] = buffer[i] == '\t' ? ' ' : buffer[i];
      }
      return count >= 0 ? count : end.read(buffer, offset, length);
    }

    @Override
    public void close() throws IOException {
      text.close();
    }
  }
}
