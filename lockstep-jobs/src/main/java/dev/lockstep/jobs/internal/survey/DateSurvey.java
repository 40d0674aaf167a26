package dev.lockstep.jobs.internal.survey;

import static java.util.Objects.requireNonNull;

import dev.lockstep.jobs.internal.table.FittingRules;
import dev.lockstep.model.internal.cells.Dates;
import dev.lockstep.model.internal.cells.Timestamp;
import dev.lockstep.model.internal.columns.Column;
import dev.lockstep.model.internal.columns.DateColumn;
import java.io.Serializable;
import java.time.LocalDateTime;
import java.time.ZoneId;
import java.util.Collections;
import java.util.Comparator;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeSet;

/** Looks at a column's dates in both orders of day and month, unless the job gives one. */
final class DateSurvey implements Serializable {
  private static final long serialVersionUID = 1;

  /** The dates as one order reads them. */
  private static final class Reading implements Serializable {
    private static final long serialVersionUID = 1;
    final Moments moments;
    final RangeSurvey seconds = new RangeSurvey();
    final RangeSurvey clock = new RangeSurvey();
    long rows;

    Reading(Moments moments) {
      this.moments = moments;
    }

    void add(LocalDateTime time, SurveyedRows.Occurrence occurrence) {
      moments.add(Dates.seconds(time), occurrence.training());
      rows += occurrence.count();
      if (occurrence.training() > 0) {
        seconds.add(Dates.seconds(time));
        clock.add(time.toLocalTime().toSecondOfDay());
      }
    }

    void merge(Reading other) {
      seconds.merge(other.seconds);
      clock.merge(other.clock);
      moments.merge(other.moments);
      rows += other.rows;
    }
  }

  private final Map<Dates.Order, Reading> readings = new EnumMap<>(Dates.Order.class);
  private final AtypicalCells ambiguous = new AtypicalCells();

  /** The zones that its instants are shown in: usually none, or one. */
  private final TreeSet<String> zones = new TreeSet<>();

  private final FittingRules rules;
  private long count;

  DateSurvey(Dates.Order given, FittingRules rules) {
    this.rules = rules;
    for (Dates.Order order :
        given == Dates.Order.UNKNOWN
            ? List.of(Dates.Order.DAY_FIRST, Dates.Order.MONTH_FIRST)
            : List.of(given)) {
      readings.put(order, new Reading(Moments.under(rules)));
    }
  }

  /** False if the cell is no date. */
  boolean add(Object cell, SurveyedRows.Occurrence occurrence) {
    Dates.Readings times = Dates.readings(cell);
    if (times.dayFirst() == null && times.monthFirst() == null) {
      return false;
    }
    int fitting = 0;
    for (Map.Entry<Dates.Order, Reading> reading : readings.entrySet()) {
      LocalDateTime time = times.in(reading.getKey());
      if (time != null) {
        reading.getValue().add(time, occurrence);
        fitting++;
      }
    }
    if (fitting > 1 && !Objects.equals(times.dayFirst(), times.monthFirst())) {
      ambiguous.add(cell, occurrence);
    }
    if (cell instanceof Timestamp time) {
      zones.add(time.shownIn().getId());
    }
    count += fitting > 0 ? occurrence.count() : 0;
    return fitting > 0;
  }

  void merge(DateSurvey other) {
    readings.forEach((order, reading) -> reading.merge(requireNonNull(other.readings.get(order))));
    ambiguous.merge(other.ambiguous);
    zones.addAll(other.zones);
    count += other.count;
  }

  long count() {
    return count;
  }

  /**
   * Where no order reads all dates, the one that reads most wins, and the encoder names another.
   */
  Column fit(String name) {
    boolean either =
        readings.size() > 1 && readings.values().stream().allMatch(each -> each.rows == count);
    if (either && ambiguous.count() > 0) {
      throw ambiguous.error(name, Dates::whyNoDate);
    }
    Map.Entry<Dates.Order, Reading> best =
        Collections.max(
            readings.entrySet(), Comparator.comparingLong(each -> each.getValue().rows));
    Dates.Order order = either ? Dates.Order.UNKNOWN : best.getKey();
    ZoneId zone = zones.isEmpty() ? null : ZoneId.of(zones.first());
    Reading dates = best.getValue();
    return new DateColumn(
        name,
        dates.moments.scale(),
        order,
        zone,
        false,
        dates.seconds.range(rules),
        dates.clock.range(rules));
  }
}
