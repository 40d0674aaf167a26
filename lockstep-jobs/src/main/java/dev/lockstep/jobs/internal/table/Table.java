package dev.lockstep.jobs.internal.table;

import dev.lockstep.BadInputException;
import dev.lockstep.internal.Disk;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Spelling;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** The rows of one or more files, whose columns are matched by name. */
public record Table(List<Path> files, ReadOptions options) {
  public static final int MAX_COLUMNS = 10_000;
  private static final int HEAD_BYTES = 8;

  /** The table that a file, a folder or a glob stands for. No file is opened yet. */
  public static Table at(Path path, ReadOptions options) {
    return new Table(DataFiles.find(path), options);
  }

  /** The same table, read in another way. */
  public Table with(ReadOptions other) {
    return new Table(files, other);
  }

  /** Changes whenever the table does. */
  public String identity() {
    return String.join("", files.stream().map(Disk::identity).toList());
  }

  /** The size of each part that {@link #open} reads, in the order of their rows. */
  public List<Long> partBytes() {
    return files.stream().map(file -> file.toFile().length()).toList();
  }

  /** A reader of one part, with these columns selected. */
  public TableReader open(int part, List<String> columns) {
    Path file = files.get(part);
    TableReader reader = open(file, columns);
    try {
      reader.select(columns.stream().mapToInt(name -> indexOf(name, reader, file)).toArray());
      return reader;
    } catch (RuntimeException e) {
      reader.close();
      throw e;
    }
  }

  /** The columns that may be learnt from. The table must have the {@code expected} ones. */
  List<String> names(List<String> expected) {
    try (TableReader rows = open(files.get(0), expected)) {
      expected.forEach(name -> indexOf(name, rows, files.get(0)));
      return rows.inputs();
    }
  }

  /** Those of {@code columns} that every file declares to be lists of bytes. */
  Set<String> holdingBytes(List<String> columns) {
    Set<String> holding = new HashSet<>(columns);
    for (int i = 0; i < files.size() && !holding.isEmpty(); i++) {
      Path file = files.get(i);
      try (TableReader rows = open(file, columns)) {
        holding.removeIf(name -> !rows.holdsBytes(indexOf(name, rows, file)));
      }
    }
    return holding;
  }

  @Override
  public String toString() {
    return files.get(0) + (files.size() == 1 ? "" : " and " + (files.size() - 1) + " more");
  }

  private static int indexOf(String name, TableReader rows, Path file) {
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

  private TableReader open(Path file, List<String> expected) {
    byte[] head;
    try (InputStream in = Files.newInputStream(file)) {
      head = in.readNBytes(HEAD_BYTES);
    } catch (IOException e) {
      throw Disk.cannotRead(file, e);
    }
    Require.that(head.length > 0, file + " is empty");
    TableReader rows =
        TableFormat.first(format -> format.recognises(head)).open(file, options, expected);
    if (rows.names().size() > MAX_COLUMNS) {
      rows.close();
      throw new BadInputException(
          file + " has " + rows.names().size() + " columns, and the limit is " + MAX_COLUMNS);
    }
    return rows;
  }
}
