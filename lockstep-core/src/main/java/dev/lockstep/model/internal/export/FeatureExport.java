package dev.lockstep.model.internal.export;

import static java.util.Objects.requireNonNull;

import dev.lockstep.graph.internal.Translation;
import dev.lockstep.graph.internal.Undescribed;
import dev.lockstep.graph.internal.Value;
import dev.lockstep.graph.internal.onnx.OnnxGraph;
import dev.lockstep.graph.internal.onnx.OnnxPort;
import dev.lockstep.graph.internal.onnx.OnnxValue;
import dev.lockstep.internal.Spelling;
import dev.lockstep.model.internal.cells.Cleaning;
import dev.lockstep.model.internal.columns.Categorical;
import dev.lockstep.model.internal.columns.Column;
import dev.lockstep.model.internal.columns.DateColumn;
import dev.lockstep.model.internal.columns.Features;
import dev.lockstep.model.internal.columns.ImageColumn;
import dev.lockstep.model.internal.columns.NumericColumn;
import dev.lockstep.model.internal.columns.TensorColumn;
import dev.lockstep.model.internal.columns.TimeColumn;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Gives an ONNX graph an input for each column, and makes the model's inputs of them. */
final class FeatureExport {
  private record Kind<C extends Column>(Class<C> type, ColumnExport<C> export) {
    OnnxPort input(Column column) {
      return export.input(type.cast(column));
    }

    OnnxValue encode(List<Column> columns, List<OnnxValue> inputs) {
      return export.encode(columns.stream().map(type::cast).toList(), inputs);
    }
  }

  private final Features features;
  private final List<Kind<?>> kinds;

  FeatureExport(Features features, Cleaning cleaning) {
    this.features = features;
    kinds =
        List.of(
            new Kind<>(NumericColumn.class, new NumberExport(cleaning)),
            new Kind<>(Categorical.class, new CategoryExport(cleaning)),
            new Kind<>(DateColumn.class, new DateExport()),
            new Kind<>(TimeColumn.class, new TimeExport()),
            new Kind<>(TensorColumn.class, new TensorExport()),
            new Kind<>(ImageColumn.class, new ImageExport()));
  }

  /** The model's inputs by name, as {@link Features#finish} gives them. */
  Map<String, Value> addTo(OnnxGraph graph, Translation translation) {
    Iterator<OnnxValue> ports =
        graph
            .addInputs(
                features.columns().stream().map(column -> kindOf(column).input(column)).toList())
            .iterator();
    Map<String, OnnxValue> fed = new HashMap<>();
    Map<String, List<Column>> byInput = new LinkedHashMap<>();
    for (Column column : features.columns()) {
      fed.put(column.name(), ports.next());
      byInput.computeIfAbsent(column.input(), name -> new ArrayList<>()).add(column);
    }
    Map<String, Value> inputs = new LinkedHashMap<>();
    byInput.forEach(
        (name, columns) ->
            inputs.put(name, translation.input(encode(columns, fed), features.width(name))));
    return features.finish(inputs);
  }

  private OnnxValue encode(List<Column> columns, Map<String, OnnxValue> fed) {
    List<OnnxValue> parts = new ArrayList<>();
    for (int start = 0; start < columns.size(); ) {
      Kind<?> kind = kindOf(columns.get(start));
      List<Column> neighbours =
          columns.stream().skip(start).takeWhile(kind.type()::isInstance).toList();
      parts.add(
          kind.encode(
              neighbours,
              neighbours.stream().map(each -> requireNonNull(fed.get(each.name()))).toList()));
      start += neighbours.size();
    }
    return OnnxValue.cat(parts, 1);
  }

  private Kind<?> kindOf(Column column) {
    return kinds.stream()
        .filter(kind -> kind.type().isInstance(column))
        .findFirst()
        .orElseThrow(
            () ->
                new Undescribed(
                    "ONNX cannot encode the column %s (%s). Serve it, or train it with that column as a category or ignored."
                        .formatted(Spelling.quote(column.name()), column.summary())));
  }
}
