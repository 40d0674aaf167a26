package dev.lockstep.model.internal.columns;

import com.fasterxml.jackson.annotation.JsonCreator;
import com.fasterxml.jackson.annotation.JsonValue;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import dev.lockstep.data.Batch;
import dev.lockstep.graph.internal.Value;
import dev.lockstep.internal.Json;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Setting;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.Tensors;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;

/** The fitted columns of a model, and the named inputs that they make up. */
public record Features(List<Column> columns) {
  public Features {
    Require.that(!columns.isEmpty(), "there is no column to learn from");
    List<Column> given = columns;
    columns =
        List.copyOf(
            given.stream()
                .map(
                    column ->
                        column instanceof SequenceColumn history ? history.among(given) : column)
                .toList());
  }

  public static Features fromJson(Setting json) {
    return new Features(json.list().stream().map(ColumnType::fromJson).toList());
  }

  @JsonCreator(mode = JsonCreator.Mode.DELEGATING)
  private static Features fromTree(JsonNode json) {
    return fromJson(Setting.root(json, path -> "the fitted columns"));
  }

  public List<String> names() {
    return columns.stream().map(Column::name).toList();
  }

  /**
   * The names of the model's inputs: the numbers, the categories, and then the columns with their
   * own.
   */
  public List<String> inputs() {
    List<String> first = List.of(Column.Role.CATEGORY.input, Column.Role.NUMBERS.input);
    return columns.stream()
        .map(Column::input)
        .distinct()
        .sorted(Comparator.comparingInt(name -> -first.indexOf(name)))
        .toList();
  }

  /** Inputs of all zeros, to try a model on. */
  public Tensors blank(int rows) {
    Map<String, Tensor> inputs = new LinkedHashMap<>();
    columns.forEach(
        column ->
            inputs.computeIfAbsent(
                column.input(), name -> Tensor.full(0, column.type(), rows, width(name))));
    return finish(new Batch(Tensors.of(inputs), Tensors.none())).inputs();
  }

  /** The columns that hold quantities which a model takes as they are. */
  public List<Column> dense() {
    return columns.stream()
        .filter(column -> !column.role().holdsIds && !(column instanceof EmbeddedColumn))
        .toList();
  }

  /** Those of the binned columns, in the order of their input. */
  public List<Bins> bins() {
    return of(NumericColumn.class).stream()
        .flatMap(each -> Stream.ofNullable(each.bins()))
        .toList();
  }

  public <C extends Column> List<C> of(Class<C> kind) {
    return columns.stream().filter(kind::isInstance).map(kind::cast).toList();
  }

  /**
   * In the order of a model's encoders. N-grams come last, since not every model has theirs among
   * them.
   */
  public List<EmbeddedColumn> embedded() {
    return of(EmbeddedColumn.class).stream()
        .sorted(Comparator.comparing(NGramColumn.class::isInstance))
        .toList();
  }

  public Features withoutNGrams() {
    return without(NGramColumn.class);
  }

  public Features without(Class<? extends Column> kind) {
    return new Features(columns.stream().filter(column -> !kind.isInstance(column)).toList());
  }

  /** The same columns, with each tensor changed. */
  public Features withTensors(UnaryOperator<TensorColumn> change) {
    return new Features(
        columns.stream()
            .map(column -> column instanceof TensorColumn tensor ? change.apply(tensor) : column)
            .toList());
  }

  /** The elements in one row of an input; 0 if no column feeds it. */
  public int width(String input) {
    return columns.stream()
        .filter(column -> column.input().equals(input))
        .mapToInt(Column::width)
        .sum();
  }

  /**
   * Turns a batch as {@link EncodedRows} stores it, which it may overwrite, into the model's
   * inputs.
   */
  public Batch finish(Batch stored) {
    Tensors inputs = stored.inputs();
    for (Column column : columns) {
      if (column instanceof ShapedColumn shaped) {
        inputs = inputs.with(shaped.input(), shaped.finish(inputs.get(shaped.input())));
      }
    }
    return new Batch(inputs, stored.labels());
  }

  /** The same for the inputs, as nodes. */
  public Map<String, Value> finish(Map<String, Value> stored) {
    Map<String, Value> inputs = new LinkedHashMap<>(stored);
    of(ShapedColumn.class)
        .forEach(
            shaped -> inputs.computeIfPresent(shaped.input(), (name, rows) -> shaped.finish(rows)));
    return inputs;
  }

  @JsonValue
  public ArrayNode toJson() {
    return Json.MAPPER.createArrayNode().addAll(columns.stream().map(Column::toJson).toList());
  }
}
