package dev.lockstep.model.internal.networks;

import dev.lockstep.graph.internal.Value;
import dev.lockstep.model.internal.columns.Column;
import dev.lockstep.model.internal.columns.Features;
import dev.lockstep.model.internal.columns.NGramColumn;
import dev.lockstep.nn.Module;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.Tensors;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/**
 * The values that a tabular model takes as they are: those of some columns, and then a vector for
 * each text. Its weights are named {@code 0.weight} and so on, for the texts.
 */
final class DenseInputs extends Module {
  /** As the child of a network. */
  static final String NAME = "text";

  final long width;

  private final List<String> inputs;
  private final List<NGramEmbedding> texts = new ArrayList<>();

  DenseInputs(Features features) {
    inputs = plain(features).map(Column::input).distinct().toList();
    for (NGramColumn column : features.of(NGramColumn.class)) {
      texts.add(
          child(Integer.toString(texts.size()), new NGramEmbedding(column, column.embedding())));
    }
    width = widthOf(features);
  }

  static long widthOf(Features features) {
    return plain(features).mapToLong(Column::width).sum()
        + features.of(NGramColumn.class).stream().mapToLong(NGramColumn::embedding).sum();
  }

  /** Parts {@code [rows, values]} to join; none if there are none. */
  List<Tensor> parts(Tensors given) {
    return Stream.concat(
            inputs.stream().map(name -> given.get(name).flatten(1)),
            texts.stream().map(text -> text.embed(given)))
        .toList();
  }

  /** As {@link #parts}, as nodes. */
  List<Value> describeParts(Map<String, Value> given) {
    return Stream.concat(
            inputs.stream().map(name -> Value.named(given, name).flatten(1)),
            texts.stream().map(text -> text.describeEmbedded(given)))
        .toList();
  }

  private static Stream<Column> plain(Features features) {
    return features.dense().stream().filter(column -> column.role() != Column.Role.BINNED);
  }
}
