package dev.lockstep.jobs.internal.table;

import dev.lockstep.internal.Setting;
import dev.lockstep.internal.Spelling;
import dev.lockstep.model.internal.BadCell;
import dev.lockstep.model.internal.Chunk;
import dev.lockstep.model.internal.Cleaning;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** A table whose cells are cleaned as a job's {@code data} section says. */
public record Source(Table table, Cleaning cleaning) {
  public static Source of(Path path, Setting data) {
    return new Source(Table.at(path, ReadOptions.read(data)), new Cleaning(data));
  }

  /**
   * Visits the rows that have all their labels, which are among {@code columns}, and counts the
   * others.
   */
  public long scanLabelled(List<String> columns, Consumer<String> notes, Visitor visitor) {
    Consumer<@Nullable Object[]> clean = cleaning.of(columns);
    int[] labels = table.options().labels().stream().mapToInt(columns::indexOf).toArray();
    AtomicLong unlabelled = new AtomicLong();
    scan(
        columns,
        notes,
        (cells, where) -> {
          clean.accept(cells);
          for (int label : labels) {
            if (cells[label] == null) {
              unlabelled.incrementAndGet();
              return;
            }
          }
          visitor.visit(cells, where);
        });
    return unlabelled.get();
  }

  public interface Visitor {
    void visit(@Nullable Object[] cells, Supplier<String> where);
  }

  public void scan(List<String> columns, Consumer<String> notes, Visitor visitor) {
    @Nullable Object[] cells = new Object[columns.size()];
    for (int part = 0; part < table.partBytes().size(); part++) {
      try (TableReader reader = table.open(part, columns)) {
        for (Supplier<Chunk> task = reader.next(); task != null; task = reader.next()) {
          Chunk chunk = task.get();
          for (int i = 0; i < chunk.rows(); i++) {
            int row = i;
            Arrays.setAll(cells, column -> chunk.column(column).cell(row));
            try {
              visitor.visit(cells, () -> chunk.places().of(row));
            } catch (BadCell e) {
              throw e.at(chunk.places().of(row));
            }
          }
        }
        reader.finish().remarks().forEach(notes);
      }
    }
  }

  public static void reportUnlabelled(long rows, Consumer<String> notes) {
    if (rows > 0) {
      notes.accept("warning: dropped " + Spelling.count(rows, "row") + " with no label");
    }
  }
}
