package dev.lockstep.model.internal.columns;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.internal.Setting;
import dev.lockstep.internal.Spelling;
import dev.lockstep.model.internal.cells.NumericCells;
import dev.lockstep.model.internal.cells.Values;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A number, kept within its range and perhaps made a logarithm. It is then standardised, and a
 * missing one becomes the mean.
 *
 * @param range in the table's units
 * @param bins for a model that embeds numbers, and gets three elements in place of the standardised
 *     one: the {@linkplain Bins#scaled scaled value}, its {@linkplain Bins#position position}, and
 *     its {@linkplain Bins#code code}. A missing one has 0, 0 and -1.
 */
public record NumericColumn(String name, Scale scale, boolean log, Range range, @Nullable Bins bins)
    implements Column {
  public static final int BINNED_WIDTH = 3;

  public NumericColumn(String name, Scale scale, boolean log) {
    this(name, scale, log, Range.ALL, null);
  }

  static NumericColumn fromJson(String name, Setting json) {
    return new NumericColumn(
        name,
        Scale.fromJson(json),
        json.get("log").flag(false),
        Range.fromJson(json.get("range")),
        json.has("bins") ? Bins.fromJson(json.get("bins")) : null);
  }

  /** {@code log(1 + x)}, mirrored for negative numbers. */
  public static double logarithm(double value) {
    return Math.copySign(Math.log(1 + Math.abs(value)), value);
  }

  /** Undoes any logarithm. */
  public double inUnits(double read) {
    return log ? Math.copySign(Math.expm1(Math.abs(read)), read) : read;
  }

  public NumericColumn with(@Nullable Bins fitted) {
    return new NumericColumn(name, scale, log, range, fitted);
  }

  @Override
  public Column boundedLike(Column later) {
    return range.equals(Range.ALL)
        ? new NumericColumn(name, scale, log, ((NumericColumn) later).range, bins)
        : this;
  }

  @Override
  public Role role() {
    return bins == null ? Role.NUMBERS : Role.BINNED;
  }

  @Override
  public int width() {
    return bins == null ? 1 : BINNED_WIDTH;
  }

  @Override
  public void encode(Values values, ColumnOutput out) {
    double[] numbers = NumericCells.of(name, values);
    for (int row = 0; row < numbers.length; row++) {
      double value = numbers[row];
      boolean finite = Math.abs(value) <= Double.MAX_VALUE;
      double within = range.clamp(value);
      double read = log ? logarithm(within) : within;
      if (bins == null) {
        out.putFloat(row, finite ? scale.apply(read) : 0);
      } else {
        out.putFloat(row, finite ? bins.scaled(read) : 0);
        out.putFloat(row, 1, finite ? bins.position(read) : 0);
        out.putFloat(row, 2, finite ? bins.code(read) : -1);
      }
      if (finite ? within != value : !Double.isNaN(value)) {
        out.note(row, finite ? CellIssue.OUT_OF_RANGE : CellIssue.INFINITE);
      }
    }
  }

  @Override
  public List<TypicalValue> typicalValues() {
    return TypicalValue.only(inUnits(bins == null ? scale.mean() : bins.median()));
  }

  @Override
  public String summary() {
    return "numeric, "
        + (log ? "log, " : "")
        + (bins == null ? scale : Spelling.count(bins.count(), "bin"));
  }

  @Override
  public ObjectNode toJson() {
    ObjectNode json = scale.addTo(ColumnType.NUMERIC.json(name)).put("log", log);
    range.addTo(json, "range");
    return bins == null ? json : json.set("bins", bins.toJson());
  }
}
