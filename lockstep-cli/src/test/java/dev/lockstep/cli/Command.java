package dev.lockstep.cli;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.lockstep.internal.Disk;
import dev.lockstep.internal.Json;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;

/** Runs the command in this JVM, and makes its files. */
record Command(int status, String out, String err) {
  static Command run(Object... arguments) {
    StringWriter out = new StringWriter();
    StringWriter err = new StringWriter();
    int status =
        Main.run(
            new PrintWriter(out, true),
            new PrintWriter(err, true),
            Arrays.stream(arguments).map(Object::toString).toArray(String[]::new));
    return new Command(status, out.toString(), err.toString());
  }

  Command succeeded() {
    assertThat(status).as(err).isZero();
    return this;
  }

  /** Exit status 2, with a message and no stack trace, before any training. */
  void refused(String... parts) {
    assertThat(err).contains(parts).doesNotContain("\tat ", "epoch 1");
    assertThat(status).as(err).isEqualTo(2);
  }

  static Path write(Path file, String text) {
    Disk.createFolder(file.getParent());
    Disk.publish(file, draft -> Files.writeString(draft, text));
    return file;
  }

  static Path parquet(Path file, String query) {
    Disk.createFolder(file.getParent());
    sql("COPY (" + query + ") TO '" + file.toString().replace("'", "''") + "' (FORMAT parquet)");
    return file;
  }

  static List<List<Object>> sql(String query) {
    try (Connection connection = DriverManager.getConnection("jdbc:duckdb:");
        Statement statement = connection.createStatement()) {
      List<List<Object>> rows = new ArrayList<>();
      if (statement.execute(query)) {
        ResultSet result = statement.getResultSet();
        while (result.next()) {
          List<Object> row = new ArrayList<>();
          for (int column = 1; column <= result.getMetaData().getColumnCount(); column++) {
            row.add(result.getObject(column));
          }
          rows.add(row);
        }
      }
      return rows;
    } catch (SQLException e) {
      throw new IllegalStateException(e);
    }
  }

  static double[] probabilities(Path predictions) {
    return sql("SELECT probability FROM '" + predictions + "'").stream()
        .mapToDouble(row -> (Double) row.get(0))
        .toArray();
  }

  static List<JsonNode> history(Path run) throws IOException {
    return Json.MAPPER
        .readerFor(JsonNode.class)
        .<JsonNode>readValues(Files.readString(run.resolve("history.jsonl")))
        .readAll();
  }

  static JsonNode lastEpoch(Path run) throws IOException {
    List<JsonNode> history = history(run);
    return history.get(history.size() - 1);
  }

  /** Copies what a folder holds into another. */
  static void copy(Path from, Path into) throws IOException {
    Files.createDirectories(into);
    try (Stream<Path> files = Files.walk(from)) {
      for (Path file : files.skip(1).toList()) {
        Files.copy(file, into.resolve(from.relativize(file).toString()));
      }
    }
  }
}
