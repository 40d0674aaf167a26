package dev.lockstep.model.internal.networks;

import dev.lockstep.graph.internal.Value;
import dev.lockstep.model.internal.columns.Column;
import dev.lockstep.model.internal.columns.EmbeddedColumn;
import dev.lockstep.model.internal.columns.Features;
import dev.lockstep.model.internal.encoders.ColumnEncoder;
import dev.lockstep.nn.Module;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.Tensors;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/**
 * The values that a tabular model takes as they are: those of some columns, and then a vector for
 * each column that brings a network. Those are its children, from {@code 0} on.
 */
final class DenseInputs extends Module {
  final long width;

  private final List<String> inputs;
  private final List<ColumnEncoder> encoders = new ArrayList<>();

  DenseInputs(Features features) {
    inputs = plain(features).map(Column::input).distinct().toList();
    for (EmbeddedColumn column : features.embedded()) {
      encoders.add(child(Integer.toString(encoders.size()), ColumnEncoder.of(column)));
    }
    width = widthOf(features);
  }

  static long widthOf(Features features) {
    return plain(features).mapToLong(Column::width).sum()
        + features.of(EmbeddedColumn.class).stream().mapToLong(EmbeddedColumn::embedding).sum();
  }

  /** Parts {@code [rows, values]} to join; none if there are none. */
  List<Tensor> parts(Tensors given) {
    return Stream.concat(
            inputs.stream().map(name -> given.get(name).flatten(1)),
            encoders.stream().map(encoder -> encoder.embed(given)))
        .toList();
  }

  /** As {@link #parts}, as nodes. */
  List<Value> describeParts(Map<String, Value> given) {
    return Stream.concat(
            inputs.stream().map(name -> Value.named(given, name).flatten(1)),
            encoders.stream().map(encoder -> encoder.describeEmbedded(given)))
        .toList();
  }

  private static Stream<Column> plain(Features features) {
    return features.dense().stream().filter(column -> column.role() != Column.Role.BINNED);
  }
}
