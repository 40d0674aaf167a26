package dev.lockstep.model.internal.explain;

import dev.lockstep.model.internal.cells.ChunkBuilder;
import dev.lockstep.model.internal.cells.RowLocations;
import dev.lockstep.model.internal.columns.ClassLabel;
import dev.lockstep.model.internal.columns.Column;
import dev.lockstep.model.internal.columns.EncodedRows;
import dev.lockstep.model.internal.columns.Task;
import dev.lockstep.model.internal.columns.TypicalValue;
import dev.lockstep.model.internal.networks.Inference;
import dev.lockstep.model.internal.networks.ModelSpec;
import dev.lockstep.tensor.Scope;
import dev.lockstep.tensor.Tensors;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;

/**
 * Finds the columns that moved each row's answer most. A column's effect is the answer, less what
 * it would be with that column at its {@linkplain Column#typicalValues typical values}. So it
 * depends on the row and the model alone. Any number of threads may use it.
 */
public final class ColumnEffects {
  /** {@code size} is in the units of the answer, and positive if the row's value raised it. */
  public record Effect(String column, double size) {}

  /**
   * One of a column's typical values.
   *
   * @param row where it is among the typical rows
   * @param share of the column's effect
   * @param last whether the column has no further one
   */
  private record Reference(int column, int row, double share, boolean last) {}

  private final ModelSpec spec;
  private final ColumnReplacer replacer;
  private final List<Reference> references = new ArrayList<>();

  /** Row {@code i} has each column's value {@code i}, or its first if it has fewer. */
  private final EncodedRows typicalRows;

  public ColumnEffects(ModelSpec spec) {
    this.spec = spec;
    replacer = new ColumnReplacer(spec);
    List<List<TypicalValue>> typical =
        spec.features().columns().stream().map(Column::typicalValues).toList();
    for (int column = 0; column < typical.size(); column++) {
      List<TypicalValue> own = typical.get(column);
      double total = own.stream().mapToDouble(TypicalValue::weight).sum();
      for (int row = 0; row < own.size(); row++) {
        references.add(
            new Reference(column, row, own.get(row).weight() / total, row == own.size() - 1));
      }
    }
    int rows = typical.stream().mapToInt(List::size).max().orElseThrow();
    ChunkBuilder chunk = new ChunkBuilder(typical.size(), rows);
    while (chunk.rows() < rows) {
      chunk.add(
          (values, column) -> {
            List<TypicalValue> own = typical.get(column);
            values.add(own.get(chunk.rows() < own.size() ? chunk.rows() : 0).cell());
          });
    }
    typicalRows = new Inference(spec, null).encode(List.of(chunk.build(RowLocations.named(""))));
  }

  /**
   * For each label and row, the {@code count} largest effects in order, or all if there are fewer
   * columns. For classes they are on the {@linkplain ClassLabel#probability probability}.
   *
   * @param answers the model's {@linkplain ModelSpec#answers answers} for these rows
   */
  public List<List<List<Effect>>> largest(
      int count, EncodedRows rows, List<List<double[]>> answers, UnaryOperator<Tensors> model) {
    List<List<RowEffects>> found = new ArrayList<>();
    for (int label = 0; label < answers.size(); label++) {
      Task task = spec.labels().get(label).task();
      found.add(
          answers.get(label).stream().map(answer -> new RowEffects(count, task, answer)).toList());
    }
    try (Scope scope = Scope.open()) {
      Tensors typical = inputsOf(typicalRows);
      List<Tensors> sources =
          IntStream.range(0, typicalRows.rows())
              .mapToObj(row -> typical.map(input -> input.narrow(0, row, 1)))
              .toList();
      List<ColumnReplacer.Replacement> replacements =
          references.stream()
              .map(each -> new ColumnReplacer.Replacement(each.column(), sources.get(each.row())))
              .toList();
      replacer.run(
          inputsOf(rows),
          replacements,
          model,
          (outputs, index) -> add(references.get(index), spec.answers(outputs), found));
    }
    return found.stream().map(label -> label.stream().map(row -> row.largest).toList()).toList();
  }

  private Tensors inputsOf(EncodedRows rows) {
    return spec.features().finish(rows.toBatch()).inputs();
  }

  private void add(
      Reference reference, List<List<double[]>> answers, List<List<RowEffects>> found) {
    String column = spec.features().columns().get(reference.column()).name();
    for (int label = 0; label < found.size(); label++) {
      Iterator<double[]> others = answers.get(label).iterator();
      for (RowEffects row : found.get(label)) {
        row.compare(others.next(), reference.share());
        if (reference.last()) {
          row.endColumn(column);
        }
      }
    }
  }

  /** The largest effects so far on one answer. Of equals, the earlier column comes first. */
  private static final class RowEffects {
    final List<Effect> largest = new ArrayList<>();
    private final int count;
    private final int element;
    private final double own;
    private double effect;

    RowEffects(int count, Task task, double[] answer) {
      this.count = count;
      element = task == Task.BINARY ? 1 : ClassLabel.likeliest(answer);
      own = answer[element];
    }

    void compare(double[] other, double share) {
      effect += share * (own - other[element]);
    }

    void endColumn(String column) {
      int place = largest.size();
      while (place > 0 && Math.abs(largest.get(place - 1).size()) < Math.abs(effect)) {
        place--;
      }
      if (place < count) {
        largest.add(place, new Effect(column, effect));
      }
      if (largest.size() > count) {
        largest.remove(count);
      }
      effect = 0;
    }
  }
}
