package dev.lockstep.files.internal;

import dev.lockstep.jobs.internal.table.ChunkReader;
import dev.lockstep.jobs.internal.table.FittingRules;
import dev.lockstep.jobs.internal.table.ReadOptions;
import dev.lockstep.jobs.internal.table.Table;
import dev.lockstep.model.internal.cells.Chunk;
import dev.lockstep.model.internal.cells.Notation;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;
import java.util.stream.IntStream;

/** Reads a table whole, for tests. */
public final class TableCells {
  /** Those of a job whose label is "y". */
  public static final ReadOptions PLAIN =
      new ReadOptions(
          List.of(),
          List.of("y"),
          false,
          null,
          null,
          null,
          null,
          0,
          Notation.UNSETTLED,
          FittingRules.CURRENT);

  private TableCells() {}

  public static List<List<Object>> read(Path path, ReadOptions options, String... columns) {
    Table table = Table.at(path, options);
    List<List<Object>> rows = new ArrayList<>();
    for (int part = 0; part < table.partBytes().size(); part++) {
      try (ChunkReader reader = table.open(part, List.of(columns))) {
        for (Supplier<Chunk> task = reader.next(); task != null; task = reader.next()) {
          Chunk chunk = task.get();
          IntStream.range(0, chunk.rows())
              .forEach(
                  row -> rows.add(chunk.columns().stream().map(each -> each.cell(row)).toList()));
        }
        reader.finish();
      }
    }
    return rows;
  }
}
