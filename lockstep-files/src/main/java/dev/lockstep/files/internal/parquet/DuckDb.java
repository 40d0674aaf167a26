package dev.lockstep.files.internal.parquet;

import java.sql.Connection;
import java.sql.SQLException;
import java.util.Properties;
import org.duckdb.DuckDBDriver;

/** Connections to an in-memory DuckDB that never goes online. */
public final class DuckDb {
  private DuckDb() {}

  public static Connection connect() throws SQLException {
    Properties settings = new Properties();
    settings.setProperty("autoinstall_known_extensions", "false");
    settings.setProperty("autoload_known_extensions", "false");
    settings.setProperty("memory_limit", "1GB");
    settings.setProperty("threads", "2");
    return new DuckDBDriver().connect("jdbc:duckdb:", settings);
  }

  /** DuckDB's messages go on to quote the query. */
  public static String reason(SQLException e) {
    return String.valueOf(e.getMessage()).lines().findFirst().orElse("");
  }
}
