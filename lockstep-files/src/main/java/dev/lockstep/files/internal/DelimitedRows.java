package dev.lockstep.files.internal;

import static java.util.Objects.requireNonNull;

import dev.lockstep.BadInputException;
import dev.lockstep.internal.Spelling;
import dev.lockstep.jobs.internal.table.ReadOptions;
import dev.lockstep.jobs.internal.table.Rows;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Streams a CSV file or one of its kin. Every cell is text, so no guess can change a value. */
final class DelimitedRows implements Rows {
  private final TextFile file;
  private final Dialect dialect;
  private final ReadOptions options;
  private final List<String> remarks = new ArrayList<>();
  private @Nullable DelimitedRecords records;
  private int[] columns = new int[0];
  private NumberStyle[] styles = new NumberStyle[0];

  DelimitedRows(TextFile file, Dialect dialect, ReadOptions options) {
    this.file = file;
    this.dialect = dialect;
    this.options = options;
  }

  @Override
  public List<String> names() {
    return dialect.names();
  }

  @Override
  public String advice() {
    return dialect.hasHeader()
        ? " If the file has no header, list its columns in data.names; if they are split wrongly, set data.separator."
        : "";
  }

  @Override
  public void select(int[] columns) {
    this.columns = columns.clone();
    styles =
        Arrays.stream(columns)
            .mapToObj(NumberStyle.of(dialect, options.decimal())::get)
            .toArray(NumberStyle[]::new);
    DelimitedRecords opened;
    try {
      opened = new DelimitedRecords(file, file.open(), dialect.separator());
    } catch (IOException e) {
      throw file.unreadable(e);
    }
    records = opened;
    for (int i = 0; i < dialect.skipped(); i++) {
      String text =
          String.join(Character.toString(dialect.separator()), requireNonNull(opened.next()));
      if (i == 0) {
        remarks.add(
            opened.where()
                + ": skipped "
                + Spelling.count(dialect.skipped(), "line")
                + " above the data, starting "
                + Spelling.quote(text));
      }
    }
    if (dialect.hasHeader()) {
      opened.next();
    }
    for (int i = 0; i < names().size(); i++) {
      int column = i;
      if (names().get(i).isEmpty()
          && dialect.sample().stream()
              .anyMatch(row -> column < row.size() && !row.get(column).isEmpty())) {
        remarks.add(file.path() + ": column " + (i + 1) + " has no name, and is left out");
      }
    }
  }

  @Override
  public List<String> remarks() {
    return remarks;
  }

  @Override
  public boolean next(@Nullable Object[] cells) {
    List<String> fields = requireNonNull(records).next();
    if (fields == null) {
      return false;
    }
    if (!dialect.fits(fields)) {
      throw ragged(fields.size());
    }
    for (int i = 0; i < columns.length; i++) {
      cells[i] = styles[i].read(fields.get(columns[i]));
    }
    return true;
  }

  @Override
  public String where() {
    return requireNonNull(records).where();
  }

  @Override
  public void close() {
    if (records != null) {
      records.close();
    }
  }

  private BadInputException ragged(int fields) {
    int width = names().size();
    return new BadInputException(
        where()
            + ": the row has "
            + Spelling.count(fields, "field")
            + ", but "
            + (dialect.hasHeader() ? "the header" : "data.names")
            + " has "
            + width
            + (fields < width
                ? "; it ends before column " + Spelling.quote(names().get(fields))
                : "; it goes on after column " + Spelling.quote(names().get(width - 1))));
  }
}
