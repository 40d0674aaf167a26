package dev.lockstep.files.internal.text;

import dev.lockstep.files.internal.TableCells;
import dev.lockstep.jobs.internal.table.ChunkReader;
import dev.lockstep.jobs.internal.table.FittingRules;
import dev.lockstep.jobs.internal.table.ReadOptions;
import dev.lockstep.jobs.internal.table.TableReader;
import dev.lockstep.model.internal.cells.Cells;
import dev.lockstep.model.internal.cells.Chunk;
import dev.lockstep.model.internal.cells.Notation;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.charset.Charset;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** All that a reader makes of some text, for tests. */
record TextTable(List<String> inputs, List<Chunk> chunks, ChunkReader.Findings findings) {
  static final ReadOptions FORMAT_1 =
      TableCells.PLAIN.with(Notation.FORMAT_1, FittingRules.FORMAT_1);

  static ReadOptions options(
      List<String> names,
      @Nullable String separator,
      @Nullable Character decimal,
      @Nullable Charset encoding,
      int skip) {
    return new ReadOptions(
        names,
        List.of("y"),
        false,
        null,
        separator,
        decimal,
        encoding,
        skip,
        Notation.UNSETTLED,
        FittingRules.CURRENT);
  }

  static ReadOptions saved(Map<String, String> decimals) {
    return TableCells.PLAIN.with(new Notation(decimals, false), FittingRules.CURRENT);
  }

  static TextTable read(String text, String... columns) {
    return read(text, TableCells.PLAIN, columns);
  }

  static TextTable read(String text, ReadOptions options, String... columns) {
    return read(text.getBytes(StandardCharsets.UTF_8), options, columns);
  }

  static TextTable read(byte[] bytes, ReadOptions options, String... columns) {
    try {
      Path file = Files.write(Files.createTempFile("table", ".data"), bytes);
      try {
        return read(file, options, columns);
      } finally {
        Files.delete(file);
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** All tasks are handed out before any is run. */
  static TextTable read(Path file, ReadOptions options, String... columns) {
    try (TableReader reader = new TextFormat().open(file, options, List.of(columns))) {
      reader.select(Arrays.stream(columns).mapToInt(reader.names()::indexOf).toArray());
      List<Supplier<Chunk>> tasks = new ArrayList<>();
      for (Supplier<Chunk> task = reader.next(); task != null; task = reader.next()) {
        tasks.add(task);
      }
      List<Chunk> chunks = tasks.stream().map(Supplier::get).toList();
      return new TextTable(reader.inputs(), chunks, reader.finish());
    }
  }

  /** A missing cell is empty. */
  List<List<String>> texts() {
    List<List<String>> rows = new ArrayList<>();
    for (Chunk chunk : chunks) {
      for (int i = 0; i < chunk.rows(); i++) {
        int row = i;
        rows.add(
            chunk.columns().stream().map(each -> Objects.toString(each.cell(row), "")).toList());
      }
    }
    return rows;
  }

  /** Each row's cells, with a bar between them. */
  List<String> rows() {
    return texts().stream().map(row -> String.join("|", row)).toList();
  }

  /** Those of the first column. */
  List<Double> numbers() {
    List<Double> numbers = new ArrayList<>();
    for (Chunk chunk : chunks) {
      for (int row = 0; row < chunk.rows(); row++) {
        numbers.add(Cells.number(Objects.requireNonNull(chunk.column(0).cell(row))));
      }
    }
    return numbers;
  }

  List<Long> lines() {
    List<Long> lines = new ArrayList<>();
    for (Chunk chunk : chunks) {
      for (int row = 0; row < chunk.rows(); row++) {
        lines.add(chunk.places().number(row));
      }
    }
    return lines;
  }
}
