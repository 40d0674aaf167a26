package dev.lockstep.files.internal.parquet;

import dev.lockstep.jobs.internal.table.FittingRules;
import dev.lockstep.jobs.internal.table.ReadOptions;
import dev.lockstep.jobs.internal.table.TableReader;
import dev.lockstep.model.internal.cells.Cells;
import dev.lockstep.model.internal.cells.Chunk;
import dev.lockstep.model.internal.cells.Notation;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.FileChannel;
import java.nio.charset.StandardCharsets;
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
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.parquet.format.FileMetaData;
import org.apache.parquet.format.Util;

/** Makes and reads Parquet files, for tests. */
final class ParquetSamples {
  static final ReadOptions NOW = options(Notation.UNSETTLED, FittingRules.CURRENT);
  static final ReadOptions FORMAT_1_MODEL = options(Notation.FORMAT_1, FittingRules.CURRENT);
  static final ReadOptions FORMAT_1_RUN = options(Notation.FORMAT_1, FittingRules.FORMAT_1);

  private ParquetSamples() {}

  /** One that a script beside it wrote. */
  static Path stored(String name) {
    return Path.of("src/test/resources/parquet", name + ".parquet");
  }

  static Path written(Path folder, String query, String options) throws SQLException {
    Path file = folder.resolve("t.parquet");
    try (Connection connection = DriverManager.getConnection("jdbc:duckdb:");
        Statement statement = connection.createStatement()) {
      statement.execute("COPY (" + query + ") TO '" + file + "' (FORMAT parquet" + options + ")");
    }
    return file;
  }

  /** A copy with another footer. */
  static Path edited(Path file, Path folder, Consumer<FileMetaData> edit) throws IOException {
    Footer footer;
    try (FileChannel channel = FileChannel.open(file)) {
      footer = Footer.read(channel);
    }
    edit.accept(footer.contents());
    ByteArrayOutputStream text = new ByteArrayOutputStream();
    Util.writeFileMetaData(footer.contents(), text);
    byte[] pages = Arrays.copyOf(Files.readAllBytes(file), (int) footer.start());
    return framed(folder, pages, text.toByteArray());
  }

  static Path framed(Path folder, byte[] pages, byte[] footer) throws IOException {
    ByteBuffer all = ByteBuffer.allocate(pages.length + footer.length + 8);
    all.order(ByteOrder.LITTLE_ENDIAN).put(pages).put(footer).putInt(footer.length);
    all.put("PAR1".getBytes(StandardCharsets.US_ASCII));
    return Files.write(folder.resolve("edited.parquet"), all.array());
  }

  static List<Supplier<Chunk>> tasks(TableReader reader, List<String> columns) {
    reader.select(columns.stream().mapToInt(reader.names()::indexOf).toArray());
    return Stream.generate(reader::next).takeWhile(task -> task != null).toList();
  }

  /** Of all the columns that can be selected. */
  static List<Chunk> chunks(Path file) {
    try (TableReader reader = new ParquetReader(file, NOW, List.of())) {
      return tasks(reader, reader.names()).stream().map(Supplier::get).toList();
    }
  }

  static List<Object> cells(Path file, ReadOptions options, String column) {
    try (TableReader reader = new ParquetReader(file, options, List.of())) {
      return cells(tasks(reader, List.of(column)).stream().map(Supplier::get).toList(), 0);
    }
  }

  static List<Object> cells(List<Chunk> chunks, int column) {
    return chunks.stream()
        .flatMap(chunk -> IntStream.range(0, chunk.rows()).mapToObj(chunk.column(column)::cell))
        .toList();
  }

  static String shown(Path file, ReadOptions options, String column) {
    return String.join(" ; ", texts(cells(file, options, column)));
  }

  static List<String> texts(List<Object> cells) {
    return cells.stream().map(cell -> cell == null ? "-" : Cells.text(cell)).toList();
  }

  /** The texts of each column. */
  static List<List<String>> byDuckDb(Path file) throws SQLException {
    try (Connection connection = DriverManager.getConnection("jdbc:duckdb:");
        Statement statement = connection.createStatement();
        ResultSet rows = statement.executeQuery("FROM '" + file + "'")) {
      List<List<Object>> columns =
          Stream.<List<Object>>generate(ArrayList::new)
              .limit(rows.getMetaData().getColumnCount())
              .toList();
      while (rows.next()) {
        for (int i = 0; i < columns.size(); i++) {
          Object cell = rows.getObject(i + 1);
          columns
              .get(i)
              .add(
                  cell instanceof java.sql.Array list
                      ? Arrays.asList((Object[]) list.getArray())
                      : cell);
        }
      }
      return columns.stream().map(ParquetSamples::texts).toList();
    }
  }

  private static ReadOptions options(Notation notation, FittingRules rules) {
    return new ReadOptions(
        List.of(), List.of("plan"), false, null, null, null, null, 0, notation, rules);
  }
}
