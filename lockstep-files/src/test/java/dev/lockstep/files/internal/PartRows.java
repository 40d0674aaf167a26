package dev.lockstep.files.internal;

import dev.lockstep.jobs.internal.table.ChunkReader;
import dev.lockstep.jobs.internal.table.Table;
import dev.lockstep.model.internal.cells.Chunk;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.StringJoiner;
import java.util.function.Supplier;

/** All parts of a table whose label is "y": rows such as "x=1 y=2", and what was remarked. */
public record PartRows(List<String> rows, List<String> remarks) {
  public static PartRows of(Path path, String... columns) {
    return of(Table.at(path, TableCells.PLAIN), columns);
  }

  /** With no {@code columns}, those that training would read. */
  public static PartRows of(Table table, String... columns) {
    List<String> names = columns.length == 0 ? table.names(List.of("y")) : List.of(columns);
    PartRows read = new PartRows(new ArrayList<>(), new ArrayList<>());
    for (int part = 0; part < table.partBytes().size(); part++) {
      try (ChunkReader reader = table.open(part, names)) {
        for (Supplier<Chunk> task = reader.next(); task != null; task = reader.next()) {
          read.add(task.get(), names);
        }
        reader.finish().remarks().forEach(remark -> read.remarks.add(remark.line()));
      }
    }
    return read;
  }

  private void add(Chunk chunk, List<String> names) {
    for (int row = 0; row < chunk.rows(); row++) {
      StringJoiner cells = new StringJoiner(" ");
      for (int column = 0; column < names.size(); column++) {
        cells.add(names.get(column) + "=" + chunk.column(column).cell(row));
      }
      rows.add(cells.toString());
    }
  }
}
