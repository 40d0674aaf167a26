package dev.lockstep.jobs.internal.table;

import dev.lockstep.internal.Setting;
import dev.lockstep.internal.Spelling;
import dev.lockstep.model.internal.Cleaning;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** A table whose cells are cleaned as a job's {@code data} section says. */
public record Source(Table table, Cleaning cleaning) {
  public static Source of(Path path, Setting data) {
    return new Source(new Table(DataFiles.find(path), ReadOptions.read(data)), new Cleaning(data));
  }

  /**
   * Visits the rows that have all their labels, which are among {@code columns}, and counts the
   * others.
   */
  public long scanLabelled(List<String> columns, Consumer<String> notes, Table.Visitor visitor) {
    Consumer<@Nullable Object[]> clean = cleaning.of(columns);
    int[] labels = table.options().labels().stream().mapToInt(columns::indexOf).toArray();
    AtomicLong unlabelled = new AtomicLong();
    table.scan(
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

  public static void reportUnlabelled(long rows, Consumer<String> notes) {
    if (rows > 0) {
      notes.accept("warning: dropped " + Spelling.count(rows, "row") + " with no label");
    }
  }
}
