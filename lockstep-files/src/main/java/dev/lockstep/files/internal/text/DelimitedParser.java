package dev.lockstep.files.internal.text;

import dev.lockstep.BadInputException;
import dev.lockstep.internal.Notice;
import dev.lockstep.internal.Spelling;
import dev.lockstep.model.internal.cells.Cells;
import dev.lockstep.model.internal.cells.Chunk;
import dev.lockstep.model.internal.cells.RowLocations;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.LongSummaryStatistics;
import java.util.Set;

/**
 * Decides which records of a block are rows, and makes a chunk of their text. Any number of threads
 * may use it.
 */
final class DelimitedParser {
  private static final int BATCH_ROWS = 500;

  private final TextFile file;
  private final Dialect dialect;
  private final int[] columns;
  private final boolean plainly;
  private final List<String> header;

  /** Empty if a row that has these for values is no header. */
  private final Set<String> headings;

  private final LongSummaryStatistics repeatedHeaders = new LongSummaryStatistics();
  private final LongSummaryStatistics emptyRows = new LongSummaryStatistics();
  private final LongSummaryStatistics totalsRow = new LongSummaryStatistics();

  /**
   * {@code plainly} is true to keep repeated headers and totals, and to drop rows of empty cells.
   */
  DelimitedParser(TextFile file, Dialect dialect, int[] columns, boolean plainly) {
    this.file = file;
    this.dialect = dialect;
    this.columns = columns;
    this.plainly = plainly;
    header = withoutEmpty(dialect.heading());
    // pandas numbers the columns that have no names.
    boolean numbered = header.stream().noneMatch(name -> Double.isNaN(Cells.number(name)));
    headings = plainly || numbered ? Set.of() : new HashSet<>(header);
  }

  Chunk parse(DelimitedBlocks.Block block) {
    TextBlock text = block.text();
    text.validate();
    TextColumn[] values = new TextColumn[columns.length];
    Arrays.setAll(values, i -> new TextColumn(text.bytes(), block.records()));
    int[] lines = new int[block.records()];
    // A few rows are split, and then read a column at a time, while all is in the cache.
    long[][] fields = new long[columns.length][Math.min(BATCH_ROWS, block.records())];
    DelimitedRecords record = new DelimitedRecords(text, block.syntax());
    int rows = 0;
    for (int count = BATCH_ROWS; count == BATCH_ROWS; rows += count) {
      for (count = 0; count < BATCH_ROWS && nextRow(record, block); count++) {
        lines[rows + count] = (int) (record.line() - text.line());
        copyRanges(record, values, fields, count);
      }
      for (int i = 0; i < values.length; i++) {
        values[i].add(fields[i], count);
      }
    }
    return new Chunk(
        rows,
        Arrays.stream(values).map(TextColumn::build).toList(),
        new RowLocations(file.path() + ":", text.line(), lines));
  }

  /** What was passed over or was odd in all the blocks so far. */
  synchronized List<Notice> remarks() {
    List<Notice> remarks = new ArrayList<>();
    remark(repeatedHeaders, "skipped %s", "repeated header", remarks);
    remark(emptyRows, "read %s as missing values", "empty row", remarks);
    remark(totalsRow, "skipped %s of totals", "row", remarks);
    return remarks;
  }

  private void remark(LongSummaryStatistics lines, String what, String noun, List<Notice> into) {
    if (lines.getCount() > 0) {
      String text = what.replace("%s", Spelling.count(lines.getCount(), noun));
      into.add(Notice.info(file.where(lines.getMin()) + ": " + text));
    }
  }

  private void copyRanges(DelimitedRecords record, TextColumn[] values, long[][] fields, int row) {
    for (int i = 0; i < columns.length; i++) {
      int field = columns[i];
      long range = field < record.size() ? record.range(field) : ByteSearch.range(0, 0);
      fields[i][row] = range >= 0 ? range : values[i].rangeOf(record.text(field));
    }
  }

  private boolean nextRow(DelimitedRecords record, DelimitedBlocks.Block block) {
    while (record.next()) {
      if (isRow(record)) {
        return !(block.last() && record.position() == block.text().to() && skipsTotals(record));
      }
    }
    return false;
  }

  private boolean skipsTotals(DelimitedRecords last) {
    boolean totals = !plainly && last.filled() > 0 && TotalsRow.is(last, dialect);
    if (totals) {
      note(totalsRow, last);
    }
    return totals;
  }

  private synchronized void note(LongSummaryStatistics lines, DelimitedRecords record) {
    lines.accept(record.line());
  }

  private boolean isRow(DelimitedRecords record) {
    int filled = record.filled();
    if (filled == 0) {
      boolean blankLine = record.size() == 0 || (record.size() == 1 && !record.quoted(0));
      boolean isRow = !plainly && (!blankLine || dialect.names().size() == 1);
      if (isRow) {
        note(emptyRows, record);
      }
      return isRow;
    } else if (repeatsHeader(record, filled)) {
      return false;
    } else if (!dialect.fits(record.size(), filled)) {
      throw ragged(record);
    }
    return true;
  }

  private boolean repeatsHeader(DelimitedRecords record, int filled) {
    if (!headings.contains(record.name(filled - 1))) {
      return false;
    }
    List<String> fields = withoutEmpty(record.names());
    if (fields.equals(header)) {
      note(repeatedHeaders, record);
      return true;
    } else if (header.size() > 2 && headings.equals(new HashSet<>(fields))) {
      throw new BadInputException(
          file.where(record.line())
              + ": the header is repeated with its columns in another order. Put the files that"
              + " were joined in a folder instead, where columns are matched by name.");
    }
    return false;
  }

  private BadInputException ragged(DelimitedRecords record) {
    List<String> names = dialect.names();
    int fields = record.size();
    int width = names.size();
    String known = (dialect.hasHeader() ? "the header" : "data.names") + " has " + width;
    String end =
        fields < width
            ? "ends before column " + Spelling.quote(names.get(fields))
            : "goes on after column " + Spelling.quote(names.get(width - 1));
    String found = file.where(record.line()) + ": the row has " + Spelling.count(fields, "field");
    return new BadInputException(found + ", but " + known + "; it " + end);
  }

  private static List<String> withoutEmpty(List<String> fields) {
    return fields.stream().filter(field -> !field.isEmpty()).toList();
  }
}
