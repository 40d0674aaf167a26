package dev.lockstep.model.internal.explain;

import static java.util.Objects.requireNonNull;

import dev.lockstep.LockstepException;
import dev.lockstep.model.internal.columns.Column;
import dev.lockstep.model.internal.networks.Inference;
import dev.lockstep.model.internal.networks.ModelSpec;
import dev.lockstep.tensor.Scope;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.Tensors;
import dev.lockstep.tensor.internal.ops.DeviceTensors;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.ObjIntConsumer;
import java.util.function.UnaryOperator;

/**
 * Runs a model on rows in which one column has other values. It works on the model's inputs, so it
 * needs to know nothing of a column's type or of the architecture. Any number of threads may use
 * it.
 */
public final class ColumnReplacer {
  /**
   * Other values for one column.
   *
   * @param column its place among the features
   * @param source inputs to take its elements from: a row for each row, or one for all
   */
  public record Replacement(int column, Tensors source) {}

  private final List<Column> columns;
  private final int batchRows;

  /** For each column, where its elements start in its input. */
  private final int[] offsets;

  /** The elements in a row of each input. */
  private final Map<String, Integer> widths = new HashMap<>();

  public ColumnReplacer(ModelSpec spec) {
    columns = spec.features().columns();
    batchRows = new Inference(spec, null).batchRows();
    offsets = new int[columns.size()];
    for (int i = 0; i < offsets.length; i++) {
      Column column = columns.get(i);
      offsets[i] = widths.merge(column.input(), column.width(), Integer::sum) - column.width();
    }
  }

  /**
   * Gives {@code receiver} the outputs under each replacement, with its index, in order and in a
   * scope. If the rows are few, the copies for several replacements go through the model together.
   */
  public void run(
      Tensors inputs,
      List<Replacement> replacements,
      UnaryOperator<Tensors> model,
      ObjIntConsumer<Tensors> receiver) {
    long rows = inputs.get(columns.get(0).input()).size(0);
    int together = (int) Math.max(1, batchRows / rows);
    for (int first = 0; first < replacements.size(); first += together) {
      if (Thread.currentThread().isInterrupted()) {
        throw new LockstepException("interrupted while explaining");
      }
      int count = Math.min(together, replacements.size() - first);
      try (Scope scope = Scope.open()) {
        Tensors copies = inputs.map(input -> Tensor.cat(Collections.nCopies(count, input), 0));
        for (int i = 0; i < count; i++) {
          Replacement each = replacements.get(first + i);
          elements(copies, each.column())
              .narrow(0, i * rows, rows)
              .copyFrom(elements(each.source(), each.column()));
        }
        Tensors outputs = model.apply(copies).map(DeviceTensors::toHost);
        for (int i = 0; i < count; i++) {
          long start = i * rows;
          receiver.accept(outputs.map(output -> output.narrow(0, start, rows)), first + i);
        }
      }
    }
  }

  /** A column that has an input to itself may have given it any shape. */
  private Tensor elements(Tensors inputs, int place) {
    Column column = columns.get(place);
    Tensor input = inputs.get(column.input());
    return requireNonNull(widths.get(column.input())) == column.width()
        ? input
        : input.narrow(1, offsets[place], column.width());
  }
}
