package dev.lockstep.model.internal;

import com.fasterxml.jackson.databind.node.ArrayNode;
import dev.lockstep.data.Batch;
import dev.lockstep.internal.Json;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Setting;
import dev.lockstep.tensor.Tensors;
import java.util.List;

/** The fitted columns of a model, and the named inputs that they make up. */
public record Features(List<Column> columns) {
  public Features {
    Require.that(!columns.isEmpty(), "there is no column to learn from");
    columns = List.copyOf(columns);
  }

  public static Features fromJson(Setting json) {
    return new Features(json.list().stream().map(Column::fromJson).toList());
  }

  public List<String> names() {
    return columns.stream().map(Column::name).toList();
  }

  public <C extends Column> List<C> of(Class<C> kind) {
    return columns.stream().filter(kind::isInstance).map(kind::cast).toList();
  }

  /** The elements in one row of an input; 0 if no column feeds it. */
  public int width(String input) {
    return columns.stream()
        .filter(column -> column.input().equals(input))
        .mapToInt(Column::width)
        .sum();
  }

  /**
   * Turns a batch as {@link RowEncoder} stores it, which it may overwrite, into the model's inputs.
   */
  public Batch finish(Batch stored) {
    Tensors inputs = stored.inputs();
    for (Column column : columns) {
      if (column instanceof TensorColumn tensor) {
        inputs = inputs.with(tensor.input(), tensor.finish(inputs.get(tensor.input())));
      }
    }
    return new Batch(inputs, stored.labels());
  }

  public ArrayNode toJson() {
    return Json.MAPPER.createArrayNode().addAll(columns.stream().map(Column::toJson).toList());
  }
}
