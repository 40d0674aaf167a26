package dev.lockstep.model.internal.export;

import dev.lockstep.graph.internal.onnx.OnnxPort;
import dev.lockstep.graph.internal.onnx.OnnxType;
import dev.lockstep.graph.internal.onnx.OnnxValue;
import dev.lockstep.model.internal.columns.Range;
import dev.lockstep.model.internal.columns.Scale;
import dev.lockstep.model.internal.columns.TimeColumn;
import java.util.List;

/** Takes a time of day as seconds. */
final class TimeExport implements ColumnExport<TimeColumn> {
  @Override
  public OnnxPort input(TimeColumn column) {
    return new OnnxPort(
        column.name(), OnnxType.FLOAT64, "a time of day, as seconds from midnight; NaN if missing");
  }

  @Override
  public OnnxValue encode(List<TimeColumn> columns, List<OnnxValue> inputs) {
    return ColumnExport.oneByOne(columns, inputs, TimeExport::encode);
  }

  private static OnnxValue encode(TimeColumn column, OnnxValue input) {
    OnnxValue given = input.unsqueeze(1);
    OnnxValue share = shareOfDay(given.apply("Floor"), column.clock());
    return OnnxValue.cat(List.of(standardised(share, TimeColumn.SHARE_OF_DAY), circle(share)), 1)
        .where(given.isFinite(), 0)
        .to(OnnxType.FLOAT32);
  }

  static OnnxValue shareOfDay(OnnxValue seconds, Range clock) {
    return seconds.clip(clock.least(), clock.greatest()).apply("Div", 86_400);
  }

  static OnnxValue standardised(OnnxValue values, Scale scale) {
    return values.apply("Sub", scale.mean()).apply("Div", scale.deviation());
  }

  /** From shares of a turn {@code [rows, 1]} to their sines and cosines {@code [rows, 2]}. */
  static OnnxValue circle(OnnxValue turns) {
    // Older runtimes have no cosine of doubles.
    return turns
        .apply("Add", turns.like(new double[] {0, 0.25}, 2))
        .apply("Mul", 2 * Math.PI)
        .apply("Sin");
  }
}
