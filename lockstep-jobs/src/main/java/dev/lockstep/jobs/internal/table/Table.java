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
import java.util.ServiceLoader;
import java.util.Set;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** The rows of one or more files, whose columns are matched by name. */
public record Table(List<Path> files) {
  public static final int MAX_COLUMNS = 10_000;
  private static final int HEAD_BYTES = 4096;

  /** The columns of the first file. */
  public List<String> names() {
    try (Rows rows = open(files.get(0))) {
      return rows.names();
    }
  }

  /** Those of {@code columns} that every file declares to be lists of bytes. */
  Set<String> holdingBytes(List<String> columns) {
    Set<String> holding = new HashSet<>(columns);
    for (int i = 0; i < files.size() && !holding.isEmpty(); i++) {
      Path file = files.get(i);
      try (Rows rows = open(file)) {
        holding.removeIf(name -> !rows.holdsBytes(indexOf(name, rows.names(), file)));
      }
    }
    return holding;
  }

  /** Visits the cells of these columns, row by row. The array is reused. */
  public void scan(List<String> columns, Consumer<@Nullable Object[]> visitor) {
    @Nullable Object[] cells = new Object[columns.size()];
    for (Path file : files) {
      try (Rows rows = open(file)) {
        rows.select(columns.stream().mapToInt(name -> indexOf(name, rows.names(), file)).toArray());
        try {
          while (rows.next(cells)) {
            visitor.accept(cells);
          }
        } catch (BadCell e) {
          throw new BadInputException(rows.where() + ", " + e.getMessage(), e);
        }
      }
    }
  }

  @Override
  public String toString() {
    return files.get(0) + (files.size() == 1 ? "" : " and " + (files.size() - 1) + " more");
  }

  static int indexOf(String name, List<String> names, Path file) {
    int index = names.indexOf(name);
    if (index < 0) {
      throw new BadInputException(
          file + " has no column " + Spelling.quote(name) + ". " + Spelling.hint(name, names));
    }
    return index;
  }

  private static Rows open(Path file) {
    byte[] head;
    try (InputStream in = Files.newInputStream(file)) {
      head = in.readNBytes(HEAD_BYTES);
    } catch (IOException e) {
      throw Disk.cannotRead(file, e);
    }
    Require.that(head.length > 0, file + " is empty");
    for (TableFormat format : ServiceLoader.load(TableFormat.class)) {
      if (format.recognises(head)) {
        Rows rows = format.open(file);
        if (rows.names().size() > MAX_COLUMNS) {
          rows.close();
          throw new BadInputException(
              file + " has " + rows.names().size() + " columns, and the limit is " + MAX_COLUMNS);
        }
        return rows;
      }
    }
    throw new BadInputException(file + " is not a Parquet file");
  }
}
