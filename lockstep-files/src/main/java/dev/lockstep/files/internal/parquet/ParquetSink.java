package dev.lockstep.files.internal.parquet;

import dev.lockstep.internal.Disk;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Spelling;
import dev.lockstep.jobs.internal.table.TableFormat;
import dev.lockstep.model.internal.cells.Chunk;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Collectors;
import org.duckdb.DuckDBAppender;
import org.duckdb.DuckDBConnection;
import org.jspecify.annotations.Nullable;

/** Collects rows in a DuckDB table, which spills to disk, and copies it to Parquet in order. */
final class ParquetSink implements TableFormat.Sink {
  private static final Map<Class<?>, String> TYPES =
      Map.of(String.class, "VARCHAR", Long.class, "BIGINT", Double.class, "DOUBLE");

  private final Path draft;
  private final List<Class<?>> types;
  private final Path spill;
  private final Connection connection;
  private final DuckDBAppender appender;

  ParquetSink(Path draft, Map<String, Class<?>> columns) {
    Require.that(
        columns.keySet().stream().map(name -> name.toLowerCase(Locale.ROOT)).distinct().count()
            == columns.size(),
        "Parquet output cannot have columns that differ only in case: "
            + Spelling.list(columns.keySet()));
    this.draft = draft;
    types = List.copyOf(columns.values());
    spill = draft.resolveSibling(draft.getFileName() + ".spill");
    try {
      connection = DuckDb.connect();
      execute("SET temp_directory = " + quoted(spill.toAbsolutePath().toString(), "'"));
      execute(
          columns.entrySet().stream()
              .map(column -> quoted(column.getKey(), "\"") + " " + TYPES.get(column.getValue()))
              .collect(Collectors.joining(", ", "CREATE TABLE answers (", ")")));
      appender = connection.unwrap(DuckDBConnection.class).createAppender("answers");
    } catch (SQLException e) {
      throw failed(e);
    }
  }

  @Override
  public Runnable prepare(Chunk rows) {
    return () -> {
      try {
        for (int row = 0; row < rows.rows(); row++) {
          appender.beginRow();
          for (int column = 0; column < types.size(); column++) {
            append(types.get(column), rows.column(column).cell(row));
          }
          appender.endRow();
        }
      } catch (SQLException e) {
        throw failed(e);
      }
    };
  }

  @Override
  public void finish() {
    try {
      appender.close();
      String target = quoted(draft.toAbsolutePath().toString(), "'");
      execute("COPY answers TO " + target + " (FORMAT parquet)");
    } catch (SQLException e) {
      throw failed(e);
    }
  }

  @Override
  public void close() {
    try (connection) {
      appender.close();
    } catch (SQLException e) {
      throw failed(e);
    } finally {
      Disk.deleteFolder(spill);
    }
  }

  private void append(Class<?> type, @Nullable Object cell) throws SQLException {
    if (cell == null) {
      appender.appendNull();
    } else if (type == Double.class) {
      appender.append(((Number) cell).doubleValue());
    } else if (type == Long.class) {
      appender.append(((Number) cell).longValue());
    } else {
      appender.append(cell.toString());
    }
  }

  private void execute(String sql) throws SQLException {
    try (Statement statement = connection.createStatement()) {
      statement.execute(sql);
    }
  }

  /** These statements take no parameters. Within quotes, only the quote itself is special. */
  private static String quoted(String text, String quote) {
    Require.that(text.indexOf('\0') < 0, Spelling.quote(text) + " cannot be a name: it has a NUL");
    return quote + text.replace(quote, quote + quote) + quote;
  }

  private static UncheckedIOException failed(SQLException e) {
    return new UncheckedIOException(new IOException(DuckDb.reason(e), e));
  }
}
