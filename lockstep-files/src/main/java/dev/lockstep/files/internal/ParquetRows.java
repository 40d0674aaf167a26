package dev.lockstep.files.internal;

import static java.util.Objects.requireNonNull;

import dev.lockstep.BadInputException;
import dev.lockstep.LockstepException;
import dev.lockstep.jobs.internal.table.Rows;
import dev.lockstep.model.internal.Dates;
import dev.lockstep.model.internal.Timestamp;
import java.nio.file.Path;
import java.sql.Array;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.ResultSetMetaData;
import java.sql.SQLException;
import java.time.Instant;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.HexFormat;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Streams a Parquet file. The path is a parameter and columns go by position, so neither is SQL.
 */
final class ParquetRows implements Rows {
  private static final String SOURCE = " FROM read_parquet(?, hive_partitioning = false)";

  private final Path file;
  private final Connection connection;
  private final List<String> names = new ArrayList<>();
  private final List<String> types = new ArrayList<>();

  /** The columns of instants that have no zone in their type, as Spark and Hive write them. */
  private final Set<String> int96 = new HashSet<>();

  private final ZoneId localZone = ZoneId.systemDefault().normalized();
  private int[] selected = {};
  private @Nullable ResultSet result;
  private long row;

  ParquetRows(Path file) {
    this.file = file;
    try {
      connection = DuckDb.connect();
    } catch (SQLException e) {
      throw new LockstepException("cannot start DuckDB: " + DuckDb.reason(e), e);
    }
    try (ResultSet empty = query("SELECT *" + SOURCE + " LIMIT 0")) {
      ResultSetMetaData columns = empty.getMetaData();
      for (int column = 1; column <= columns.getColumnCount(); column++) {
        names.add(columns.getColumnName(column));
        types.add(columns.getColumnTypeName(column));
      }
    } catch (SQLException e) {
      close();
      throw unreadable(e);
    }
  }

  @Override
  public List<String> names() {
    return names;
  }

  @Override
  public boolean holdsBytes(int column) {
    return types.get(column).startsWith("UTINYINT[");
  }

  @Override
  public void select(int[] columns) {
    selected = columns.clone();
    try {
      if (types.contains("TIMESTAMP")) {
        try (ResultSet found = query("SELECT name FROM parquet_schema(?) WHERE type = 'INT96'")) {
          while (found.next()) {
            int96.add(found.getString(1));
          }
        }
      }
      result =
          query(
              "SELECT "
                  + Arrays.stream(columns)
                      .mapToObj(this::expression)
                      .collect(Collectors.joining(", "))
                  + SOURCE);
    } catch (SQLException e) {
      throw unreadable(e);
    }
  }

  @Override
  public boolean next(@Nullable Object[] cells) {
    ResultSet rows = requireNonNull(result);
    try {
      if (!rows.next()) {
        return false;
      }
      row++;
      for (int i = 0; i < cells.length; i++) {
        Object value = rows.getObject(i + 1);
        cells[i] = value instanceof String text ? textOrInstant(text, selected[i]) : plain(value);
      }
      return true;
    } catch (SQLException e) {
      throw unreadable(e);
    }
  }

  @Override
  public String where() {
    return file + ": row " + row;
  }

  @Override
  public void close() {
    try {
      connection.close();
    } catch (SQLException e) {
      throw unreadable(e);
    }
  }

  /** Times come as text, since JDBC would move them into this machine's zone. */
  private String expression(int column) {
    return "#" + (column + 1) + (types.get(column).matches("DATE|TIME[A-Z_ ]*") ? "::VARCHAR" : "");
  }

  private Object textOrInstant(String text, int column) {
    boolean zoned = types.get(column).equals("TIMESTAMP WITH TIME ZONE");
    boolean utc = types.get(column).equals("TIMESTAMP") && int96.contains(names.get(column));
    Instant instant =
        zoned || utc ? Dates.instant(utc ? text + "Z" : text, Dates.Order.UNKNOWN) : null;
    return instant == null ? text : new Timestamp(instant, utc ? ZoneOffset.UTC : localZone, text);
  }

  /** The statement closes with the connection. */
  private ResultSet query(String sql) throws SQLException {
    PreparedStatement statement = connection.prepareStatement(sql);
    statement.setString(1, DuckDb.literalPath(file));
    return statement.executeQuery();
  }

  private static @Nullable Object plain(@Nullable Object value) throws SQLException {
    if (value instanceof java.sql.Blob blob) {
      return HexFormat.of().formatHex(blob.getBytes(1, (int) blob.length()));
    }
    if (!(value instanceof Array array)) {
      return value;
    }
    @Nullable Object[] elements = (Object[]) array.getArray();
    for (int i = 0; i < elements.length; i++) {
      if (!(elements[i] instanceof Number)) {
        elements[i] = plain(elements[i]);
      }
    }
    return Arrays.asList(elements);
  }

  private BadInputException unreadable(SQLException e) {
    return new BadInputException(file + " is not readable as Parquet: " + DuckDb.reason(e), e);
  }
}
