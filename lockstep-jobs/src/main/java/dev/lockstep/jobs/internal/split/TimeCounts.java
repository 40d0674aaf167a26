package dev.lockstep.jobs.internal.split;

import dev.lockstep.BadInputException;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Spelling;
import dev.lockstep.model.internal.cells.BadCell;
import dev.lockstep.model.internal.cells.Cells;
import dev.lockstep.model.internal.cells.Chunk;
import dev.lockstep.model.internal.cells.Dates;
import java.time.LocalDateTime;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.function.BinaryOperator;
import org.jspecify.annotations.Nullable;

/** Counts rows by their times, to find where the latest fraction of them starts. */
final class TimeCounts implements SplitSurvey {
  private static final long serialVersionUID = 1;

  /** What a cell shows about how its column is written. */
  private enum Spelt {
    NUMBER,
    DATE,
    DAY_FIRST,
    MONTH_FIRST,
    AMBIGUOUS
  }

  /** So many rows of one cell, with its key under each order that reads it. */
  private record Time(Object cell, int rows, Spelt spelt, long dayFirst, long monthFirst) {}

  private final SplitSection section;
  private final String name;
  private final Dates.Order given;

  /** The cells that mean the same in either order, and the others as each order reads them. */
  private final KeyCounts plain = new KeyCounts();

  private final KeyCounts dayFirst = new KeyCounts();
  private final KeyCounts monthFirst = new KeyCounts();

  /** For errors, the least text of each sort that was met. */
  private final Map<Spelt, String> examples = new EnumMap<>(Spelt.class);

  private long untimed;

  TimeCounts(SplitSection section, String name, Dates.Order given) {
    this.section = section;
    this.name = name;
    this.given = given;
  }

  @Override
  public List<String> columns() {
    return List.of(name);
  }

  @Override
  public void add(Chunk rows) {
    List<Time> times = new ArrayList<>();
    rows.forEachColumn(
        1,
        0,
        column ->
            CellKeys.forEach(
                rows.column(column),
                (cell, count) -> {
                  if (cell != null) {
                    times.add(read(cell, count));
                  }
                }));
    count(times, rows.rows());
  }

  private Time read(Object cell, int rows) {
    double number = Cells.number(cell);
    if (Double.isFinite(number)) {
      return new Time(cell, rows, Spelt.NUMBER, TimeSplit.keyOf(number), 0);
    }
    Dates.Readings both = Dates.readings(cell);
    LocalDateTime day = given == Dates.Order.MONTH_FIRST ? null : both.dayFirst();
    LocalDateTime month = given == Dates.Order.DAY_FIRST ? null : both.monthFirst();
    if (day == null && month == null) {
      throw new BadCell(
          name,
          Spelling.quote(Cells.text(cell))
              + " is neither a date nor a number, as data.split.time needs");
    }
    long byDay = day == null ? 0 : TimeSplit.keyOf(cell, day, Dates.Order.DAY_FIRST);
    if (day != null && day.equals(month)) {
      return new Time(cell, rows, Spelt.DATE, byDay, 0);
    }
    long byMonth = month == null ? 0 : TimeSplit.keyOf(cell, month, Dates.Order.MONTH_FIRST);
    Spelt spelt =
        day == null ? Spelt.MONTH_FIRST : month == null ? Spelt.DAY_FIRST : Spelt.AMBIGUOUS;
    return new Time(cell, rows, spelt, byDay, byMonth);
  }

  private synchronized void count(List<Time> times, int rows) {
    untimed += rows;
    for (Time time : times) {
      untimed -= time.rows();
      if (time.spelt() == Spelt.NUMBER || time.spelt() == Spelt.DATE) {
        plain.add(time.dayFirst(), time.rows());
        examples.putIfAbsent(time.spelt(), "");
      } else {
        // An order that does not read the cell is not chosen, so its count is never used.
        dayFirst.add(time.dayFirst(), time.rows());
        monthFirst.add(time.monthFirst(), time.rows());
        noteExample(time.spelt(), Cells.text(time.cell()));
      }
    }
  }

  private void noteExample(Spelt spelt, String text) {
    examples.merge(spelt, text, BinaryOperator.minBy(Comparator.naturalOrder()));
  }

  @Override
  public synchronized void merge(SplitSurvey later) {
    TimeCounts other = (TimeCounts) later;
    plain.merge(other.plain);
    dayFirst.merge(other.dayFirst);
    monthFirst.merge(other.monthFirst);
    other.examples.forEach(this::noteExample);
    untimed += other.untimed;
  }

  @Override
  public synchronized Split split(String table) {
    String where = "data.split.time: column " + Spelling.quote(name) + " of " + table;
    boolean dated = !examples.containsKey(Spelt.NUMBER);
    Require.that(dated || examples.size() == 1, where + " mixes dates and numbers");
    Dates.Order order = order(where);
    KeyCounts all = new KeyCounts();
    all.merge(plain);
    all.merge(order == Dates.Order.MONTH_FIRST ? monthFirst : dayFirst);
    long wanted = section.heldOf(all.rows() + untimed, table);
    NavigableMap<Long, Long> times = all.buckets();
    Require.that(
        times.size() > 1,
        where
            + (times.isEmpty() ? " has no values" : " has the same time in every row that has one")
            + ", so a side of the split would be empty");
    // The earliest time always trains, and the latest is always held out.
    times.pollFirstEntry();
    long start = times.lastKey();
    long held = 0;
    for (Map.Entry<Long, Long> time : times.descendingMap().entrySet()) {
      if (held > 0 && held + time.getValue() - wanted >= wanted - held) {
        break;
      }
      start = time.getKey();
      held += time.getValue();
    }
    return new TimeSplit(name, order, dated, start, untimed);
  }

  private Dates.Order order(String where) {
    @Nullable String day = examples.get(Spelt.DAY_FIRST);
    @Nullable String month = examples.get(Spelt.MONTH_FIRST);
    @Nullable String either = examples.get(Spelt.AMBIGUOUS);
    if (day != null && month != null) {
      throw new BadInputException(
          "%s has the day first in %s, and the month first in %s"
              .formatted(where, Spelling.quote(day), Spelling.quote(month)));
    } else if (day == null && month == null && either != null) {
      throw new BadInputException(where + ": " + Dates.whyNoDate(either));
    }
    return month != null ? Dates.Order.MONTH_FIRST : Dates.Order.DAY_FIRST;
  }
}
