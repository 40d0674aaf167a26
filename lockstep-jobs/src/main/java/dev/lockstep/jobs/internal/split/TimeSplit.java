package dev.lockstep.jobs.internal.split;

import dev.lockstep.internal.Notice;
import dev.lockstep.internal.Spelling;
import dev.lockstep.model.internal.cells.Cells;
import dev.lockstep.model.internal.cells.Dates;
import java.time.Instant;
import java.time.LocalDateTime;
import java.time.ZoneOffset;
import java.util.List;
import java.util.Optional;
import java.util.function.LongToIntFunction;
import org.jspecify.annotations.Nullable;

/**
 * Holds out the rows from one time on. A key is a number, or a date's seconds, as bits that sort as
 * it does.
 *
 * @param start the least key that is held out
 * @param untimed how many rows have no time, and so train
 */
record TimeSplit(String name, Dates.Order order, boolean dated, long start, long untimed)
    implements Split {
  private static final long NO_TIME = Long.MIN_VALUE;

  static long keyOf(double time) {
    return sortable(Double.doubleToLongBits(time + 0.0));
  }

  /** A time with an offset counts as its instant. {@code time} is how that order reads the cell. */
  static long keyOf(Object cell, LocalDateTime time, Dates.Order order) {
    Instant instant = Dates.instant(cell, order);
    return keyOf(instant != null ? (double) instant.getEpochSecond() : Dates.seconds(time));
  }

  /** It is its own inverse. */
  private static long sortable(long bits) {
    return bits ^ ((bits >> 63) & Long.MAX_VALUE);
  }

  @Override
  public Optional<String> column() {
    return Optional.of(name);
  }

  @Override
  public long key(@Nullable Object cell) {
    if (cell == null) {
      return NO_TIME;
    } else if (!dated) {
      return keyOf(Cells.number(cell));
    }
    LocalDateTime time = Dates.read(cell, order);
    return time == null ? NO_TIME : keyOf(cell, time, order);
  }

  @Override
  public boolean numbersRows() {
    return false;
  }

  @Override
  public LongToIntFunction parts(int partition) {
    return key -> key >= start ? HELD_OUT : TRAINING;
  }

  @Override
  public List<Notice> remarks() {
    double time = Double.longBitsToDouble(sortable(start));
    String from =
        dated
            ? LocalDateTime.ofEpochSecond((long) Math.ceil(time), 0, ZoneOffset.UTC)
                .toString()
                .replaceFirst("T00:00$", "")
            : Cells.text(
                (float) time == time && Math.abs(time) < 1e7
                    ? (Object) (float) time
                    : (Object) time);
    String quoted = Spelling.quote(name);
    Notice held = Notice.info("holding out the rows with " + quoted + " from " + from + " on");
    String lacking =
        Spelling.count(untimed, "row") + " with no " + quoted + " on the training side";
    return untimed == 0
        ? List.of(held)
        : List.of(held, Notice.warning("data.split keeps " + lacking));
  }
}
