package dev.lockstep.model.internal.export;

import dev.lockstep.graph.internal.onnx.OnnxPort;
import dev.lockstep.graph.internal.onnx.OnnxType;
import dev.lockstep.graph.internal.onnx.OnnxValue;
import dev.lockstep.model.internal.columns.DateColumn;
import java.time.Instant;
import java.time.LocalDate;
import java.time.ZoneOffset;
import java.time.zone.ZoneOffsetTransition;
import java.time.zone.ZoneRules;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Takes a date as seconds, and works out its place in the year, the week and the day. */
final class DateExport implements ColumnExport<DateColumn> {
  private static final double DAY = 86_400;

  /** The calendar repeats after so many years. */
  private static final int CYCLE = 400;

  /** A zone keeps the offset that it has then. */
  private static final Instant LAST_CHANGE = Instant.parse("2200-01-01T00:00:00Z");

  @Override
  public OnnxPort input(DateColumn column) {
    return new OnnxPort(
        column.name(),
        OnnxType.FLOAT64,
        column.zone() == null
            ? "a date, as seconds from 1970-01-01 00:00 to the time as it is written; NaN if missing"
            : "an instant, as Unix time in seconds; NaN if missing");
  }

  @Override
  public OnnxValue encode(List<DateColumn> columns, List<OnnxValue> inputs) {
    return ColumnExport.oneByOne(columns, inputs, DateExport::encode);
  }

  private static OnnxValue encode(DateColumn column, OnnxValue input) {
    OnnxValue given = input.unsqueeze(1);
    OnnxValue present = given.isFinite();
    OnnxValue time = given.where(present, 0).apply("Floor");
    if (column.zone() != null) {
      time = time.apply("Add", offsets(column.zone().getRules(), time));
    }
    OnnxValue within = time.clip(column.range().least(), column.range().greatest());
    OnnxValue inYear = days(column.roundsYear() ? time : within);
    OnnxValue inWeek = days(column.roundsWeek() ? time : within);
    double firstWeekday = LocalDate.EPOCH.getDayOfWeek().getValue();
    List<OnnxValue> elements =
        List.of(
            TimeExport.standardised(within, column.scale()),
            TimeExport.circle(shareOfYear(inYear)),
            TimeExport.circle(remainder(inWeek.apply("Add", firstWeekday), 7).apply("Div", 7)),
            TimeExport.circle(TimeExport.shareOfDay(remainder(time, DAY), column.clock())));
    return OnnxValue.cat(elements, 1).where(present, 0).to(OnnxType.FLOAT32);
  }

  private static OnnxValue offsets(ZoneRules rules, OnnxValue instants) {
    List<ZoneOffsetTransition> changes = new ArrayList<>();
    for (ZoneOffsetTransition next = rules.nextTransition(Instant.MIN);
        next != null && next.getInstant().isBefore(LAST_CHANGE);
        next = rules.nextTransition(next.getInstant())) {
      changes.add(next);
    }
    double[] offsets =
        Stream.concat(
                Stream.of(rules.getOffset(Instant.MIN)),
                changes.stream().map(ZoneOffsetTransition::getOffsetAfter))
            .mapToDouble(ZoneOffset::getTotalSeconds)
            .toArray();
    if (changes.isEmpty()) {
      return instants.like(offsets[0]);
    }
    double[] starts = changes.stream().mapToDouble(each -> (double) each.toEpochSecond()).toArray();
    return instants.like(offsets, offsets.length).gather(0, reached(instants, starts));
  }

  /** For days since 1970. */
  private static OnnxValue shareOfYear(OnnxValue days) {
    double[] starts =
        IntStream.rangeClosed(0, CYCLE)
            .mapToDouble(year -> (double) LocalDate.EPOCH.plusYears(year).toEpochDay())
            .toArray();
    OnnxValue inCycle = remainder(days, starts[CYCLE]);
    OnnxValue year = reached(inCycle, Arrays.copyOfRange(starts, 1, CYCLE));
    OnnxValue table = days.like(starts, starts.length);
    OnnxValue start = table.gather(0, year);
    OnnxValue length = table.gather(0, year.apply("Add", 1)).apply("Sub", start);
    return inCycle.apply("Sub", start).apply("Div", length);
  }

  /** For {@code [rows, 1]}, how many of the starts each has reached. */
  private static OnnxValue reached(OnnxValue values, double[] starts) {
    return values
        .test("GreaterOrEqual", values.like(starts, starts.length))
        .to(OnnxType.INT32)
        .reduce("ReduceSum", 1, true);
  }

  private static OnnxValue days(OnnxValue seconds) {
    return seconds.apply("Div", DAY).apply("Floor");
  }

  /** Never negative. */
  private static OnnxValue remainder(OnnxValue values, double period) {
    return values.apply("Sub", values.apply("Div", period).apply("Floor").apply("Mul", period));
  }
}
