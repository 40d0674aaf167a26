package dev.lockstep.model.internal.columns;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.lockstep.data.Batch;
import dev.lockstep.metrics.Metric;
import dev.lockstep.model.internal.cells.Cells;
import dev.lockstep.model.internal.cells.Values;
import dev.lockstep.nn.LossFunction;
import dev.lockstep.nn.internal.RowWeights;
import dev.lockstep.tensor.DType;
import dev.lockstep.tensor.Tensor;
import java.util.List;
import java.util.stream.Stream;
import org.apache.commons.codec.digest.MurmurHash3;
import org.jspecify.annotations.Nullable;

/**
 * What a row is scored against. One label's tensor is named {@link Batch#LABEL}; several have their
 * columns' names, and so have the model's outputs.
 *
 * <p>With a group or a weight, a label's tensor has the shape {@code [rows, 2]} or {@code [rows,
 * 3]}: the label, a hash of the group, and last the weight. With a weight it holds doubles.
 *
 * @param group a column whose values group the rows, for {@code group_auc}. With one, there is one
 *     label.
 * @param weight a column of how much each row counts
 * @param partial whether a row may lack some labels. Then each label's tensor has weights, which
 *     are 0 in the rows that lack it.
 */
public record Target(
    List<Label> labels, @Nullable String group, @Nullable String weight, boolean partial) {
  public Target {
    partial &= labels.size() > 1;
  }

  /** For rows that have all their labels. */
  public Target(List<Label> labels, @Nullable String group, @Nullable String weight) {
    this(labels, group, weight, false);
  }

  /** Whether a label's tensor ends with a weight. */
  public boolean hasWeights() {
    return weight != null || partial;
  }

  /** How many outputs a ready-made model needs for all these labels. */
  public static int outputs(List<Label> labels) {
    return labels.stream().mapToInt(Label::outputs).sum();
  }

  /** A label's tensor without groups and weights, in the shape {@code [rows]}. */
  public Tensor plain(Tensor values) {
    return values.dim() == 1 ? values : values.select(1, 0);
  }

  /** Of a label's tensor, each row's weight as a double: 1 if there are no weights. */
  public Tensor weights(Tensor values) {
    return hasWeights()
        ? RowWeights.lastColumn(values)
        : Tensor.full(1, DType.FLOAT64, values.size(0));
  }

  /** The columns among the labels and the weight that hold numbers. */
  public List<String> numbers() {
    Stream<Label> numeric = labels.stream().filter(label -> !label.task().hasClasses());
    return Stream.concat(numeric.map(Label::name), Stream.ofNullable(weight)).toList();
  }

  /** A loss of plain labels, as one of a label's tensor. It leaves out those that are unseen. */
  public LossFunction loss(Label label, LossFunction plain) {
    return new TargetLoss(this, label, plain);
  }

  /**
   * A metric of plain labels in their units, as one of a label's tensor. One that is {@code
   * grouped} keeps the groups.
   */
  public Metric metric(Label label, Metric plain, boolean grouped) {
    Metric own =
        grouped
            ? plain
            : plain.on(label::inUnits, values -> label.inUnits(plain(values).to(label.type())));
    return hasWeights() ? own.weighted() : own;
  }

  /** Gives each row a weight after its label: 1, or 0 if the label is missing. */
  static void encodePresence(Values labels, ColumnOutput out) {
    for (int row = 0; row < labels.size(); row++) {
      boolean missing = labels.code(row) == Values.MISSING;
      out.putDouble(row, 1, missing ? 0 : 1);
      if (missing) {
        out.note(row, CellIssue.NO_LABEL);
      }
    }
  }

  static void encodeGroups(Values values, ColumnOutput out) {
    // Metrics carry it as a double, which holds 53 bits.
    out.encodeCells(values, (cell, bytes) -> bytes.putLong(hash(cell) >>> 11));
  }

  private static long hash(@Nullable Object cell) {
    return MurmurHash3.hash128x64((cell == null ? "" : Cells.key(cell)).getBytes(UTF_8))[0];
  }
}
