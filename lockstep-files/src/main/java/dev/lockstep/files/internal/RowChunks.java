package dev.lockstep.files.internal;

import dev.lockstep.jobs.internal.table.Rows;
import dev.lockstep.jobs.internal.table.TableReader;
import dev.lockstep.model.internal.Chunk;
import dev.lockstep.model.internal.Places;
import dev.lockstep.model.internal.ValuesBuilder;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Reads {@link Rows} as chunks. */
final class RowChunks implements TableReader {
  private final Rows rows;
  private @Nullable Object[] cells = {};
  private boolean ended;

  RowChunks(Rows rows) {
    this.rows = rows;
  }

  @Override
  public List<String> names() {
    return rows.names();
  }

  @Override
  public boolean holdsBytes(int column) {
    return rows.holdsBytes(column);
  }

  @Override
  public String advice() {
    return rows.advice();
  }

  @Override
  public void select(int[] columns) {
    rows.select(columns);
    cells = new Object[columns.length];
  }

  @Override
  public @Nullable Supplier<Chunk> next() {
    List<ValuesBuilder> columns =
        Arrays.stream(cells).map(cell -> new ValuesBuilder(1024)).toList();
    int[] lines = new int[1024];
    String prefix = "";
    int count = 0;
    while (!ended && count < lines.length) {
      ended = !rows.next(cells);
      if (!ended) {
        String where = rows.where();
        prefix = org.apache.commons.lang3.StringUtils.stripEnd(where, "0123456789");
        lines[count++] = Integer.parseInt(where.substring(prefix.length()));
        IntStream.range(0, cells.length).forEach(i -> columns.get(i).add(cells[i]));
      }
    }
    Chunk chunk =
        new Chunk(
            count,
            columns.stream().map(ValuesBuilder::build).toList(),
            new Places(prefix, 0, lines));
    return count == 0 ? null : () -> chunk;
  }

  @Override
  public double progress() {
    return 0;
  }

  @Override
  public Findings finish() {
    return new Findings(rows.remarks(), Map.of());
  }

  @Override
  public void close() {
    rows.close();
  }
}
