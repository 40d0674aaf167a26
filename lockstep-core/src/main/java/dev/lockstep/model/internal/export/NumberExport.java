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
  /** Of values that lie so many spreads from 0, float32 blurs a millionth of a spread. */
  private static final double CROWDED = 16;

  @Override
  public OnnxPort input(NumericColumn column) {
    return needsDoubles(column)
        ? new OnnxPort(
            column.name(), OnnxType.FLOAT64, "a number, too exact for float32; NaN if missing")
        : new OnnxPort(column.name(), OnnxType.FLOAT32, "a number; NaN if missing");
  }

  /** Such as Unix times. Smaller numbers are read as float32 anyway. */
  private static boolean needsDoubles(NumericColumn column) {
    Bins bins = column.bins();
    double middle = Math.abs(bins == null ? column.scale().mean() : bins.median());
    double spread = bins == null ? column.scale().deviation() : bins.spread();
    return !column.log() && middle + spread > Cells.EXACT_IN_FLOAT && middle > CROWDED * spread;
  }

  /** What a value of the column is once it has been fed. */
  private static double asFed(NumericColumn column, double value) {
    return needsDoubles(column) ? value : (float) value;
  }

  @Override
  public OnnxValue encode(List<NumericColumn> columns, List<OnnxValue> inputs) {
    OnnxType type =
        columns.stream().anyMatch(NumberExport::needsDoubles) ? OnnxType.FLOAT64 : OnnxType.FLOAT32;
    OnnxValue given =
        OnnxValue.cat(inputs.stream().map(each -> each.to(type).unsqueeze(1)).toList(), 1)
            .to(OnnxType.FLOAT64)
            .unsqueeze(2);
    OnnxValue present = given.isFinite();
    if (columns.stream().anyMatch(column -> markers(column).length > 0)) {
      present = present.apply("And", find(given, columns, this::markers).test("Equal", 0));
    }
    OnnxValue within =
        given
            .apply("Max", each(given, columns, own -> asFed(own, own.range().least())))
            .apply("Min", each(given, columns, own -> asFed(own, own.range().greatest())));
    OnnxValue read = logarithms(within, columns);
    OnnxValue elements =
        columns.get(0).bins() == null
            ? standardised(read, columns).where(present, 0)
            : binned(within, read, columns, present);
    return elements.reshape(-1, columns.stream().mapToLong(Column::width).sum());
  }

  private double[] markers(NumericColumn column) {
    return cleaning.of(column.name()).numericMarkers().map(each -> asFed(column, each)).toArray();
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

  private static OnnxValue binned(
      OnnxValue within, OnnxValue read, List<NumericColumn> columns, OnnxValue present) {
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
    OnnxValue code = find(within, columns, NumberExport::frequent);
    OnnxValue all =
        OnnxValue.cat(List.of(scaled.to(code.type()), position.to(code.type()), code), 2);
    return all.where(present, all.like(new double[] {0, 0, -1}, NumericColumn.BINNED_WIDTH));
  }

  /** In the table's units, since another library's logarithm may differ in its last bit. */
  private static double[] frequent(NumericColumn column) {
    return bins(column).frequent().map(value -> asFed(column, column.inUnits(value))).toArray();
  }

  private static Bins bins(NumericColumn column) {
    return requireNonNull(column.bins());
  }

  /** As float32, the place of each value in its column's list, from 1; or 0. */
  private static OnnxValue find(
      OnnxValue values, List<NumericColumn> columns, Function<NumericColumn, double[]> lists) {
    double[] places = IntStream.rangeClosed(1, longest(columns, lists)).asDoubleStream().toArray();
    return values
        .graph()
        .numbers(OnnxType.FLOAT32, places, places.length)
        .where(values.test("Equal", padded(values, columns, lists, Double.NaN)), 0)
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
