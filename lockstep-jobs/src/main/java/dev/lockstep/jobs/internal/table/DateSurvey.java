package dev.lockstep.jobs.internal.table;

import static java.util.Objects.requireNonNull;

import dev.lockstep.model.internal.Column;
import dev.lockstep.model.internal.DateColumn;
import dev.lockstep.model.internal.Dates;
import dev.lockstep.model.internal.Timestamp;
import java.io.Serializable;
import java.time.LocalDateTime;
import java.time.ZoneId;
import java.util.Collections;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Looks at a column's dates in both orders of day and month, until one of them fails. */
final class DateSurvey implements Serializable {
  private static final long serialVersionUID = 1;
  private final Map<Dates.Order, Moments> possible = new EnumMap<>(Dates.Order.class);
  private final Strays ambiguous = new Strays();
  private @Nullable ZoneId zone;
  private long count;

  DateSurvey(Dates.Order given) {
    for (Dates.Order order :
        given == Dates.Order.UNKNOWN
            ? List.of(Dates.Order.DAY_FIRST, Dates.Order.MONTH_FIRST)
            : List.of(given)) {
      possible.put(order, new Moments());
    }
  }

  /** False if the cell is no date in an order that all before it fit. */
  boolean add(Object cell, Supplier<String> where) {
    Map<Dates.Order, LocalDateTime> readings = new EnumMap<>(Dates.Order.class);
    possible
        .keySet()
        .forEach(order -> readings.computeIfAbsent(order, each -> Dates.read(cell, each)));
    if (readings.isEmpty()) {
      return false;
    }
    count++;
    zone = cell instanceof Timestamp time ? time.shownIn() : zone;
    possible.keySet().retainAll(readings.keySet());
    possible.forEach(
        (order, moments) -> moments.add(Dates.seconds(requireNonNull(readings.get(order)))));
    if (Set.copyOf(readings.values()).size() > 1) {
      ambiguous.add(cell, where);
    }
    return true;
  }

  /**
   * Where the two fit no order in common, this one's stays, and the encoder names a date that
   * differs.
   */
  void merge(DateSurvey later) {
    if (!Collections.disjoint(possible.keySet(), later.possible.keySet())) {
      possible.keySet().retainAll(later.possible.keySet());
      possible.forEach(
          (order, moments) -> moments.merge(requireNonNull(later.possible.get(order))));
    }
    ambiguous.merge(later.ambiguous);
    zone = zone == null ? later.zone : zone;
    count += later.count;
  }

  long count() {
    return count;
  }

  Column fit(String name) {
    if (possible.size() > 1 && ambiguous.count() > 0) {
      throw ambiguous.error(name, Dates::whyNoDate);
    }
    var first = possible.entrySet().iterator().next();
    return new DateColumn(
        name,
        first.getValue().scale(),
        possible.size() > 1 ? Dates.Order.UNKNOWN : first.getKey(),
        zone);
  }
}
