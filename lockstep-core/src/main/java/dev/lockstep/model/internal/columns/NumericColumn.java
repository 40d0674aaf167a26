package dev.lockstep.model.internal.columns;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.internal.Setting;
import dev.lockstep.model.internal.cells.NumericCells;
import dev.lockstep.model.internal.cells.Values;
import java.util.List;

/** A number, standardised after an optional logarithm. A missing one becomes the mean. */
public record NumericColumn(String name, Scale scale, boolean log) implements Column {
  static NumericColumn fromJson(String name, Setting json) {
    return new NumericColumn(name, Scale.fromJson(json), json.get("log").flag(false));
  }

  /** {@code log(1 + x)}, mirrored for negative numbers. */
  public static double logarithm(double value) {
    return Math.copySign(Math.log(1 + Math.abs(value)), value);
  }

  @Override
  public Role role() {
    return Role.NUMBERS;
  }

  @Override
  public int width() {
    return 1;
  }

  @Override
  public void encode(Values values, ColumnOutput out) {
    double[] numbers = NumericCells.of(name, values);
    for (int row = 0; row < numbers.length; row++) {
      double value = numbers[row];
      boolean finite = Math.abs(value) <= Double.MAX_VALUE;
      out.putFloat(row, finite ? scale.apply(log ? logarithm(value) : value) : 0);
      if (!finite && !Double.isNaN(value)) {
        out.note(row, CellIssue.INFINITE);
      }
    }
  }

  @Override
  public List<TypicalValue> typicalValues() {
    return TypicalValue.only(
        log ? Math.copySign(Math.expm1(Math.abs(scale.mean())), scale.mean()) : scale.mean());
  }

  @Override
  public String summary() {
    return "numeric, " + (log ? "log, " : "") + scale;
  }

  @Override
  public ObjectNode toJson() {
    return scale.addTo(ColumnType.NUMERIC.json(name)).put("log", log);
  }
}
