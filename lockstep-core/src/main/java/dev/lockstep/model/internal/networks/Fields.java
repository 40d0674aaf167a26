package dev.lockstep.model.internal.networks;

import static java.util.Objects.requireNonNull;

import dev.lockstep.graph.internal.Lookup;
import dev.lockstep.graph.internal.Value;
import dev.lockstep.model.internal.columns.BagColumn;
import dev.lockstep.model.internal.columns.Categorical;
import dev.lockstep.model.internal.columns.CategoryColumn;
import dev.lockstep.model.internal.columns.Column;
import dev.lockstep.model.internal.columns.Features;
import dev.lockstep.nn.Embedding;
import dev.lockstep.nn.EmbeddingBag;
import dev.lockstep.nn.Module;
import dev.lockstep.nn.Parameter;
import dev.lockstep.nn.internal.ParameterState;
import dev.lockstep.nn.internal.RemoteTable;
import dev.lockstep.tensor.DType;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.Tensors;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/**
 * What the tabular models share: a table with a row for each value of each category, and a bag for
 * each multi-valued column. Its weights are named {@code weight} and {@code bag0.weight} and so on.
 */
final class Fields extends Module implements RemoteTable.User {
  /** PyTorch's default of 1 drowns what rare ids could teach. */
  private static final double DEVIATION = 0.01;

  private final @Nullable Parameter table;
  private final long[] offsets;
  private final Features features;
  private final Map<String, EmbeddingBag> bags = new LinkedHashMap<>();

  Fields(Features features, int width) {
    this(features, width, DEVIATION);
  }

  Fields(Features features, int width, double deviation) {
    this.features = features;
    List<CategoryColumn> categories = features.of(CategoryColumn.class);
    offsets = new long[categories.size()];
    long rows = 0;
    for (int i = 0; i < offsets.length; i++) {
      offsets[i] = rows;
      rows += categories.get(i).vocabulary().size();
    }
    table =
        rows == 0 ? null : parameter("weight", Parameter.normal(deviation, rows, width).sparse());
    for (BagColumn column : features.of(BagColumn.class)) {
      Parameter weight = Parameter.normal(deviation, column.vocabulary().size(), width).sparse();
      bags.put(
          column.input(),
          child("bag" + bags.size(), new EmbeddingBag(weight, EmbeddingBag.Mode.MEAN)));
    }
  }

  /** For each table of a model, by its name, the columns whose rows it holds one after another. */
  static Map<String, List<Categorical>> tablesOf(Module model) {
    Map<Parameter, List<Categorical>> columns = new HashMap<>();
    for (Module part : model.modules().values()) {
      if (part instanceof Fields fields) {
        if (fields.table != null) {
          columns.put(fields.table, List.copyOf(fields.features.of(CategoryColumn.class)));
        }
        for (BagColumn column : fields.features.of(BagColumn.class)) {
          columns.put(requireNonNull(fields.bags.get(column.input())).weight(), List.of(column));
        }
      }
    }
    Map<String, List<Categorical>> tables = new LinkedHashMap<>();
    model.parameters().forEach((name, parameter) -> tables.put(name, columns.get(parameter)));
    tables.values().removeIf(Objects::isNull);
    return tables;
  }

  int count() {
    return offsets.length + bags.size();
  }

  /**
   * Parts of shape {@code [rows, fields, width]}, to join along the fields; none if there are none.
   */
  List<Tensor> embed(Tensors inputs) {
    List<Tensor> parts = new ArrayList<>();
    if (table != null) {
      parts.add(new Embedding(table).forward(rows(inputs)));
    }
    bags.forEach(
        (input, bag) -> parts.add(bag.forward(inputs.get(input).to(DType.INT64)).unsqueeze(1)));
    return parts;
  }

  /** As {@link #embed}, as nodes. */
  List<Value> describeFields(Map<String, Value> inputs) {
    List<Value> parts = new ArrayList<>();
    if (table != null) {
      Value ids = Value.named(inputs, Column.Role.CATEGORY.input).to(DType.INT64);
      parts.add(new Lookup(table, -1).of(ids.add(ids.graph().constant(offsets, offsets.length))));
    }
    bags.forEach(
        (name, bag) ->
            parts.add(applied(bag, Value.named(inputs, name).to(DType.INT64)).unsqueeze(1)));
    return parts;
  }

  @Override
  public void lookups(Tensors inputs, BiConsumer<ParameterState, Tensor> tableAndIds) {
    if (table != null) {
      tableAndIds.accept(table, rows(inputs));
    }
    bags.forEach(
        (input, bag) -> tableAndIds.accept(bag.weight(), inputs.get(input).to(DType.INT64)));
  }

  private Tensor rows(Tensors inputs) {
    return inputs.get(Column.Role.CATEGORY.input).add(Tensor.of(offsets));
  }
}
