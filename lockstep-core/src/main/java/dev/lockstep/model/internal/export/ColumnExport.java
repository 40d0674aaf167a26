package dev.lockstep.model.internal.export;

import dev.lockstep.graph.internal.onnx.OnnxPort;
import dev.lockstep.graph.internal.onnx.OnnxValue;
import dev.lockstep.model.internal.columns.Column;
import java.util.List;
import java.util.function.BiFunction;
import java.util.stream.IntStream;

/** How the columns of one class enter an ONNX graph. Each has a line in {@link FeatureExport}. */
interface ColumnExport<C extends Column> {
  /** What to feed: the raw value, or the nearest typed one where ONNX cannot parse that. */
  OnnxPort input(C column);

  /**
   * What {@link Column#encode} writes for each of these neighbours in one input of the model.
   *
   * @return {@code [rows, elements]}: ids as int64, and anything else as float32
   */
  OnnxValue encode(List<C> columns, List<OnnxValue> inputs);

  /** For columns that gain nothing from being encoded together. */
  static <C> OnnxValue oneByOne(
      List<C> columns, List<OnnxValue> inputs, BiFunction<C, OnnxValue, OnnxValue> encoder) {
    return OnnxValue.cat(
        IntStream.range(0, columns.size())
            .mapToObj(i -> encoder.apply(columns.get(i), inputs.get(i)))
            .toList(),
        1);
  }
}
