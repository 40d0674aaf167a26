package dev.lockstep.jobs.internal.table;

import dev.lockstep.BadInputException;
import dev.lockstep.internal.Disk;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Spelling;
import dev.lockstep.model.internal.BadCell;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The rows of one or more files, whose columns are matched by name. */
public record Table(List<Path> files, ReadOptions options) {
  public static final int MAX_COLUMNS = 10_000;
  private static final int HEAD_BYTES = 8;

  /** Sees each row. The array is reused, and {@code where} names the row while the call lasts. */
  public interface Visitor {
    void visit(@Nullable Object[] cells, Supplier<String> where);
  }

  /** The named columns of the first file, which must have the {@code expected} ones. */
  List<String> names(List<String> expected) {
    try (Rows rows = open(files.get(0), expected)) {
      expected.forEach(name -> indexOf(name, rows, files.get(0)));
      return rows.names().stream().filter(name -> !name.isEmpty()).toList();
    }
  }

  /** Those of {@code columns} that every file declares to be lists of bytes. */
  Set<String> holdingBytes(List<String> columns) {
    Set<String> holding = new HashSet<>(columns);
    for (int i = 0; i < files.size() && !holding.isEmpty(); i++) {
      Path file = files.get(i);
      try (Rows rows = open(file, columns)) {
        holding.removeIf(name -> !rows.holdsBytes(indexOf(name, rows, file)));
      }
    }
    return holding;
  }

  /** Visits the raw cells of these columns; {@code notes} hears what was passed over. */
  public void scan(List<String> columns, Consumer<String> notes, Visitor visitor) {
    @Nullable Object[] cells = new Object[columns.size()];
    for (Path file : files) {
      try (Rows rows = open(file, columns)) {
        rows.select(columns.stream().mapToInt(name -> indexOf(name, rows, file)).toArray());
        rows.remarks().forEach(notes);
        Supplier<String> where = rows::where;
        try {
          while (rows.next(cells)) {
            visitor.visit(cells, where);
          }
        } catch (BadCell e) {
          throw e.at(rows.where());
        }
      }
    }
  }

  @Override
  public String toString() {
    return files.get(0) + (files.size() == 1 ? "" : " and " + (files.size() - 1) + " more");
  }

  private static int indexOf(String name, Rows rows, Path file) {
    List<String> names = rows.names();
    int index = names.indexOf(name);
    if (index < 0) {
      throw new BadInputException(
          file
              + " has no column "
              + Spelling.quote(name)
              + ". "
              + Spelling.hint(name, names)
              + rows.advice());
    }
    Require.that(
        names.lastIndexOf(name) == index,
        file
            + " has two columns named "
            + Spelling.quote(name)
            + ": "
            + (index + 1)
            + " and "
            + (names.lastIndexOf(name) + 1));
    return index;
  }

  private Rows open(Path file, List<String> expected) {
    byte[] head;
    try (InputStream in = Files.newInputStream(file)) {
      head = in.readNBytes(HEAD_BYTES);
    } catch (IOException e) {
      throw Disk.cannotRead(file, e);
    }
    Require.that(head.length > 0, file + " is empty");
    Rows rows = TableFormat.first(format -> format.recognises(head)).open(file, options, expected);
    if (rows.names().size() > MAX_COLUMNS) {
      rows.close();
      throw new BadInputException(
          file + " has " + rows.names().size() + " columns, and the limit is " + MAX_COLUMNS);
    }
    return rows;
  }
}
