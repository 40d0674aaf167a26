package dev.lockstep.model.internal.networks;

import static java.util.Objects.requireNonNull;

import dev.lockstep.graph.internal.Aten;
import dev.lockstep.graph.internal.Indexed;
import dev.lockstep.graph.internal.Lookup;
import dev.lockstep.graph.internal.Value;
import dev.lockstep.model.internal.columns.BagColumn;
import dev.lockstep.model.internal.columns.Categorical;
import dev.lockstep.model.internal.columns.CategoryColumn;
import dev.lockstep.model.internal.columns.Column;
import dev.lockstep.model.internal.columns.Features;
import dev.lockstep.model.internal.columns.SequenceColumn;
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
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/**
 * What the tabular models share: a table with a row for each value of each category, and a bag for
 * each multi-valued column. A sequence reads its target's rows of that table. Its weights are named
 * {@code weight} and {@code bag0.weight} and so on.
 */
final class Fields extends Module implements RemoteTable.User {
  /** PyTorch's default of 1 drowns what rare ids could teach. */
  private static final double DEVIATION = 0.01;

  /** {@code target} is its category's place among the categories. */
  private record History(SequenceColumn column, int target, TargetAttention attention) {}

  private final @Nullable Parameter table;
  private final long[] offsets;
  private final Features features;
  private final Map<String, EmbeddingBag> bags = new LinkedHashMap<>();
  private final List<History> histories = new ArrayList<>();

  Fields(Features features, int width) {
    this(features, 1, width, DEVIATION);
  }

  /** Each of so many members has {@code memberWidth} elements of every embedding. */
  Fields(Features features, int members, int memberWidth, double deviation) {
    int width = Math.multiplyExact(members, memberWidth);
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
    List<String> names = categories.stream().map(Column::name).toList();
    for (SequenceColumn column : features.of(SequenceColumn.class)) {
      TargetAttention attention =
          child("sequence" + histories.size(), new TargetAttention(members, memberWidth));
      histories.add(new History(column, names.indexOf(column.target()), attention));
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
    return offsets.length + histories.size() + bags.size();
  }

  /**
   * Parts of shape {@code [rows, fields, width]}, to join along the fields; none if there are none.
   */
  List<Tensor> embed(Tensors inputs) {
    List<Tensor> parts = new ArrayList<>();
    if (table != null) {
      Tensor found = new Embedding(table).forward(rows(inputs));
      List<Tensor> own =
          histories.isEmpty()
              ? List.of(found)
              : Tensor.call("split_with_sizes", found, lengths(), 1);
      parts.add(own.get(0));
      for (History history : histories) {
        Tensor target = own.get(0).narrow(1, history.target(), 1);
        Tensor present = inputs.get(history.column().input()).ge(0);
        parts.add(history.attention().pool(target, own.get(parts.size()), present));
      }
    }
    bags.forEach(
        (input, bag) -> parts.add(bag.forward(inputs.get(input).to(DType.INT64)).unsqueeze(1)));
    return parts;
  }

  /** As {@link #embed}, as nodes. */
  List<Value> describeFields(Map<String, Value> inputs) {
    List<Value> parts = new ArrayList<>();
    if (table != null) {
      List<Value> own = new Lookup(table, -1).of(describeRows(inputs)).split(1, lengths());
      parts.add(own.get(0));
      for (History history : histories) {
        Value target = Indexed.select(own.get(0), 1, new long[] {history.target()});
        Value ids = Value.named(inputs, history.column().input());
        Value present = Aten.call("ge.Scalar_out", ids.geometry().packed(DType.FLOAT32), ids, 0);
        parts.add(history.attention().describePooled(target, own.get(parts.size()), present));
      }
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

  /**
   * The table's rows for the categories, and then for each sequence. Padding reads the target's
   * row, since an optimizer moves every row that is read, even if its gradient is 0.
   */
  private Tensor rows(Tensors inputs) {
    Tensor categories = inputs.get(Column.Role.CATEGORY.input).add(Tensor.of(offsets));
    List<Tensor> parts = new ArrayList<>(List.of(categories));
    for (History history : histories) {
      Tensor ids = inputs.get(history.column().input()).to(DType.INT64);
      Tensor target = categories.narrow(1, history.target(), 1);
      parts.add(Tensor.where(ids.ge(0), ids.add(offsets[history.target()]), target));
    }
    return TabularNetwork.join(parts);
  }

  /** As {@link #rows}, as nodes. */
  private Value describeRows(Map<String, Value> inputs) {
    Value given = Value.named(inputs, Column.Role.CATEGORY.input).to(DType.INT64);
    Value categories = given.add(given.graph().constant(offsets, offsets.length));
    List<Value> parts = new ArrayList<>(List.of(categories));
    for (History history : histories) {
      Value ids = Value.named(inputs, history.column().input()).to(DType.INT64);
      Value target = Indexed.select(categories, 1, new long[] {history.target()});
      Value present = Aten.call("ge.Scalar_out", ids.geometry(), ids, 0);
      Value own = ids.add(ids.graph().constant(new long[] {offsets[history.target()]}, 1));
      parts.add(own.sub(target).mul(present).add(target));
    }
    return Value.cat(parts, 1);
  }

  /** Those of the parts of {@link #rows}. */
  private long[] lengths() {
    return LongStream.concat(
            LongStream.of(offsets.length),
            histories.stream().mapToLong(history -> history.column().width()))
        .toArray();
  }
}
