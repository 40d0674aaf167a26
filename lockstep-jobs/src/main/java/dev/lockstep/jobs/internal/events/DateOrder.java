package dev.lockstep.jobs.internal.events;

import static java.util.Objects.requireNonNull;

import dev.lockstep.jobs.internal.table.ReadingProgress;
import dev.lockstep.jobs.internal.table.TableSource;
import dev.lockstep.model.internal.cells.Dates;
import dev.lockstep.model.internal.cells.Values;
import dev.lockstep.model.internal.recommend.EventColumns;
import java.util.List;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Finds whether a column's dates have the day or the month first. It reads the table only when it
 * is first asked.
 */
final class DateOrder implements Supplier<Dates.Order> {
  private final TableSource source;
  private final String column;
  private Dates.@Nullable Order found;

  DateOrder(TableSource source, EventColumns events) {
    this.source = TableSource.of(source.table(), source.cleaning(), ReadingProgress.NONE);
    column = events.time();
    found = events.order() == Dates.Order.UNKNOWN ? null : events.order();
  }

  /** By the first date that only one order can read. */
  @Override
  public synchronized Dates.Order get() {
    if (found == null) {
      AtomicReference<Dates.Order> first = new AtomicReference<>(Dates.Order.UNKNOWN);
      source
          .scan(List.of(column), List.of())
          .run(
              "reading the dates of",
              rows ->
                  () -> {
                    Dates.Order own =
                        first.get() == Dates.Order.UNKNOWN
                            ? orderOf(rows.get(0).column(0))
                            : Dates.Order.UNKNOWN;
                    return () -> first.compareAndSet(Dates.Order.UNKNOWN, own);
                  });
      found = requireNonNull(first.get());
    }
    return found;
  }

  /** Unknown if no date has needed it. */
  synchronized Dates.Order soFar() {
    return found == null ? Dates.Order.UNKNOWN : found;
  }

  private static Dates.Order orderOf(Values times) {
    for (int row = 0; row < times.size(); row++) {
      Object cell = times.cell(row);
      Dates.Readings both = cell == null ? null : Dates.readings(cell);
      if (both != null && (both.dayFirst() == null) != (both.monthFirst() == null)) {
        return both.dayFirst() != null ? Dates.Order.DAY_FIRST : Dates.Order.MONTH_FIRST;
      }
    }
    return Dates.Order.UNKNOWN;
  }
}
