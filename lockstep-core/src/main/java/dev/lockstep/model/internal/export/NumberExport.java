package dev.lockstep.model.internal.export;

import static java.util.Objects.requireNonNull;

import dev.lockstep.graph.internal.onnx.OnnxPort;
import dev.lockstep.graph.internal.onnx.OnnxType;
import dev.lockstep.graph.internal.onnx.OnnxValue;
import dev.lockstep.model.internal.cells.Cells;
import dev.lockstep.model.internal.cells.Cleaning;
import dev.lockstep.model.internal.columns.Bins;
import dev.lockstep.model.internal.columns.Column;
import dev.lockstep.model.internal.columns.NumericColumn;
import java.util.Arrays;
import java.util.List;
import java.util.function.Function;
import java.util.function.ToDoubleFunction;
import java.util.stream.IntStream;

/**
 * Encodes numeric columns all at once, as doubles {@code [rows, columns, 1]}, so that a wide table
 * takes few nodes.
 */
record NumberExport(Cleaning cleaning) implements ColumnExport<NumericColumn> {
  /** Of a value that lies so many bins from 0, float32 blurs 4 millionths of a bin. */
  private static final double CROWDED = 64;

  /** A step of one spread moves an answer about as much as one of so many bins. */
  private static final double BINS_IN_SPREAD = 4;

  @Override
  public OnnxPort input(NumericColumn column) {
    return needsDoubles(column)
        ? new OnnxPort(
            column.name(), OnnxType.FLOAT64, "a number, too exact for float32; NaN if missing")
        : new OnnxPort(column.name(), OnnxType.FLOAT32, "a number; NaN if missing");
  }

  /** Whether it tells apart large numbers that float32 does not, such as Unix times. */
  private boolean needsDoubles(NumericColumn column) {
    Bins bins = column.bins();
    if (Arrays.stream(markers(column)).anyMatch(NumberExport::isLarge)) {
      return true;
    } else if (bins == null) {
      return isCrowded(column, column.scale().mean(), column.scale().deviation() / BINS_IN_SPREAD);
    }
    double[] starts = bins.starts();
    double[] widths = bins.widths();
    return bins.frequent().map(column::inUnits).anyMatch(NumberExport::isLarge)
        || isCrowded(column, bins.median(), bins.spread() / BINS_IN_SPREAD)
        || IntStream.range(0, starts.length)
            .anyMatch(bin -> isCrowded(column, starts[bin], widths[bin]));
  }

  /**
   * {@code at} and {@code width} are after any logarithm, which makes float32's error the same
   * everywhere.
   */
  private static boolean isCrowded(NumericColumn column, double at, double width) {
    return isLarge(column.inUnits(Math.abs(at) + width))
        && (column.log() ? 1 : Math.abs(at)) > CROWDED * width;
  }

  /** Smaller numbers are read as float32 anyway. */
  private static boolean isLarge(double value) {
    return Math.abs(value) >= Cells.EXACT_IN_FLOAT;
  }

  @Override
  public OnnxValue encode(List<NumericColumn> columns, List<OnnxValue> inputs) {
    OnnxValue given = stacked(inputs).unsqueeze(2);
    OnnxValue present = given.isFinite();
    if (columns.stream().anyMatch(column -> markers(column).length > 0)) {
      present = present.apply("And", find(given, columns, this::markers).test("Equal", 0));
    }
    OnnxValue within =
        given
            .apply("Max", each(given, columns, own -> own.range().least()))
            .apply("Min", each(given, columns, own -> own.range().greatest()));
    OnnxValue read = logarithms(within, columns);
    OnnxValue elements =
        columns.get(0).bins() == null
            ? standardised(read, columns).where(present, 0)
            : binned(read, columns, present);
    return elements.reshape(-1, columns.stream().mapToLong(Column::width).sum());
  }

  /** As doubles {@code [rows, columns]}, {@linkplain Cells#rounded rounded} as cells are. */
  private static OnnxValue stacked(List<OnnxValue> inputs) {
    boolean floats = inputs.stream().allMatch(input -> input.type() == OnnxType.FLOAT32);
    OnnxType type = floats ? OnnxType.FLOAT32 : OnnxType.FLOAT64;
    OnnxValue all =
        OnnxValue.cat(inputs.stream().map(each -> each.to(type).unsqueeze(1)).toList(), 1);
    OnnxValue rounded = all.to(OnnxType.FLOAT32).to(OnnxType.FLOAT64);
    return floats
        ? rounded
        : rounded.where(all.apply("Abs").test("Less", Cells.EXACT_IN_FLOAT), all);
  }

  private double[] markers(NumericColumn column) {
    return cleaning.of(column.name()).numericMarkers().toArray();
  }

  private static OnnxValue logarithms(OnnxValue values, List<NumericColumn> columns) {
    if (columns.stream().noneMatch(NumericColumn::log)) {
      return values;
    }
    return values
        .apply("Abs")
        .apply("Add", 1)
        .apply("Log")
        .apply("Mul", values.apply("Sign"))
        .where(each(values, columns, own -> own.log() ? 1 : 0).to(OnnxType.BOOL), values);
  }

  private static OnnxValue standardised(OnnxValue read, List<NumericColumn> columns) {
    return read.apply("Sub", each(read, columns, own -> own.scale().mean()))
        .apply("Div", each(read, columns, own -> own.scale().deviation()))
        .to(OnnxType.FLOAT32);
  }

  private static OnnxValue binned(OnnxValue read, List<NumericColumn> columns, OnnxValue present) {
    OnnxValue distance =
        read.apply("Sub", each(read, columns, own -> bins(own).median()))
            .apply("Div", each(read, columns, own -> bins(own).spread()));
    OnnxValue squares = distance.apply("Mul", distance).apply("Div", Bins.LIMIT * Bins.LIMIT);
    OnnxValue scaled = distance.apply("Div", squares.apply("Add", 1).apply("Sqrt"));
    OnnxValue position =
        read.apply("Sub", padded(read, columns, own -> bins(own).starts(), Double.MAX_VALUE))
            .apply("Div", padded(read, columns, own -> bins(own).widths(), 1))
            .clip(0, 1)
            .reduce("ReduceSum", 2, true)
            .apply("Sub", each(read, columns, own -> bins(own).belowMedian()));
    OnnxValue code = find(read, columns, own -> bins(own).frequent().toArray());
    OnnxValue all =
        OnnxValue.cat(List.of(scaled.to(code.type()), position.to(code.type()), code), 2);
    return all.where(present, all.like(new double[] {0, 0, -1}, NumericColumn.BINNED_WIDTH));
  }

  private static Bins bins(NumericColumn column) {
    return requireNonNull(column.bins());
  }

  /** As float32, the place of each value in its column's list, from 1; or 0. */
  private static OnnxValue find(
      OnnxValue values, List<NumericColumn> columns, Function<NumericColumn, double[]> lists) {
    double[] places = IntStream.rangeClosed(1, longest(columns, lists)).asDoubleStream().toArray();
    OnnxValue listed = padded(values, columns, lists, Double.NaN);
    // Another library's logarithm may differ in its last bits.
    OnnxValue slack = listed.apply("Abs").apply("Mul", 2 * Math.ulp(1.0));
    OnnxValue same =
        values
            .test("GreaterOrEqual", listed.apply("Sub", slack))
            .apply("And", values.test("LessOrEqual", listed.apply("Add", slack)));
    return values
        .graph()
        .numbers(OnnxType.FLOAT32, places, places.length)
        .where(same, 0)
        .reduce("ReduceMax", 2, true);
  }

  /** A constant {@code [columns, 1]}. */
  private static OnnxValue each(
      OnnxValue like, List<NumericColumn> columns, ToDoubleFunction<NumericColumn> number) {
    return like.like(columns.stream().mapToDouble(number).toArray(), columns.size(), 1);
  }

  /** A constant with a list for each column. */
  private static OnnxValue padded(
      OnnxValue like,
      List<NumericColumn> columns,
      Function<NumericColumn, double[]> lists,
      double padding) {
    int length = longest(columns, lists);
    double[] all = new double[columns.size() * length];
    Arrays.fill(all, padding);
    for (int i = 0; i < columns.size(); i++) {
      double[] own = lists.apply(columns.get(i));
      System.arraycopy(own, 0, all, i * length, own.length);
    }
    return like.like(all, columns.size(), length);
  }

  private static int longest(List<NumericColumn> columns, Function<NumericColumn, double[]> lists) {
    return columns.stream().map(lists).mapToInt(list -> list.length).reduce(1, Math::max);
  }
}
