package dev.lockstep.jobs.internal.table;

import dev.lockstep.LockstepException;
import dev.lockstep.model.internal.cells.Chunk;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.ServiceLoader;
import java.util.function.Predicate;

/** Reads and writes files of one kind. Found through {@link java.util.ServiceLoader}, in order. */
public interface TableFormat {
  /** Decides by the file's first bytes, whatever its name. */
  boolean recognises(byte[] head);

  /** {@code expected} are columns that the caller needs, by which a header can be found. */
  TableReader open(Path file, ReadOptions options, List<String> expected);

  /** Whether a file to write should be of this kind. */
  boolean writes(String fileName);

  /**
   * Starts writing {@code draft}, which will be named {@code fileName}.
   *
   * @param columns each has the type String, Long or Double
   * @param raw true to leave text that a spreadsheet would run as a formula as it is
   */
  Sink create(Path draft, String fileName, Map<String, Class<?>> columns, boolean raw);

  /** A table being written. Closing it without {@link #finish} abandons it. */
  interface Sink extends AutoCloseable {

    /**
     * Formats rows, on any thread, and returns what appends them. One thread at a time runs those,
     * in the order of the rows. A String column's cells are written as their {@code toString}, and
     * the others' are numbers, of the column's type.
     */
    Runnable prepare(Chunk rows);

    void finish();

    @Override
    void close();
  }

  static TableFormat first(Predicate<TableFormat> suits) {
    // Looked for once, since that searches every jar and a table may have thousands of files.
    final class Installed {
      static final List<TableFormat> ALL =
          ServiceLoader.load(TableFormat.class, TableFormat.class.getClassLoader()).stream()
              .map(ServiceLoader.Provider::get)
              .toList();
    }
    return Installed.ALL.stream()
        .filter(suits)
        .findFirst()
        .orElseThrow(
            () -> new LockstepException("reading files needs lockstep-files on the class path"));
  }
}
