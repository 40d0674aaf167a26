package dev.lockstep.serving.internal.protocol;

import dev.lockstep.files.internal.text.TextFormat;
import dev.lockstep.internal.Require;
import dev.lockstep.jobs.internal.table.ChunkReader;
import dev.lockstep.jobs.internal.table.TableReader;
import dev.lockstep.model.internal.cells.Chunk;
import dev.lockstep.model.internal.cells.RowLocations;
import dev.lockstep.serving.internal.batching.Refusal;
import dev.lockstep.serving.internal.batching.ServedInput;
import java.nio.ByteBuffer;
import java.nio.charset.Charset;
import java.util.List;
import java.util.function.Supplier;
import java.util.stream.IntStream;

/** Reads a body of CSV, which starts with a header, as {@code predict} reads a file. */
final class CsvCells {
  private CsvCells() {}

  static Chunk read(ByteBuffer bytes, Charset charset, RequestTable table) {
    List<String> wanted = table.model.columns().stream().map(ServedInput::name).toList();
    try (TableReader reader =
        TextFormat.openDelimited(
            "body", bytes, table.model.reading.forOtherText(charset), wanted)) {
      reader.names().forEach(table::declare);
      table.requireAllDeclared();
      reader.select(wanted.stream().mapToInt(reader.names()::indexOf).toArray());
      IntStream.Builder lines = IntStream.builder();
      for (Supplier<Chunk> next; (next = reader.next()) != null; ) {
        add(next.get(), table, lines);
      }
      requireSureMarks(reader.finish(), table);
      Require.that(
          table.size(0) > 0,
          "the body has a header and no rows. To send a file's line ends, give curl --data-binary, and not -d.");
      return table.build(new RowLocations("body:", 0, lines.build().toArray()));
    }
  }

  private static void add(Chunk rows, RequestTable table, IntStream.Builder lines) {
    for (int row = 0; row < rows.rows(); row++) {
      lines.add((int) rows.places().number(row));
      for (int column = 0; column < table.width; column++) {
        table.next(column).add(rows.column(column).cell(row));
      }
    }
  }

  private static void requireSureMarks(ChunkReader.Findings found, RequestTable table) {
    for (int column = 0; column < table.width; column++) {
      ChunkReader.Doubt doubt = found.doubts().get(table.name(column));
      if (doubt != null && doubt.contradicted() && table.isNumeric(column)) {
        throw Refusal.badRequest(doubt.message());
      }
    }
  }
}
