package dev.lockstep.model.internal.columns;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.lockstep.model.internal.cells.Cells;
import dev.lockstep.model.internal.cells.Values;
import dev.lockstep.tensor.Tensor;
import java.util.List;
import java.util.stream.Stream;
import org.apache.commons.codec.digest.MurmurHash3;
import org.jspecify.annotations.Nullable;

/**
 * What a row is scored against. One label's tensor is named {@link Batch#LABEL}; several have their
 * columns' names, and so have the model's outputs.
 *
 * @param group a column whose values group the rows, for {@code group_auc}. With one, there is one
 *     label, and its tensor has the shape {@code [rows, 2]}: the class, and a hash of the group.
 */
public record Target(List<Label> labels, @Nullable String group) {
  /** How many outputs a ready-made model needs for all these labels. */
  public static int outputs(List<Label> labels) {
    return labels.stream().mapToInt(Label::outputs).sum();
  }

  /** The columns whose cells follow the features' in a row. */
  public List<String> names() {
    return Stream.concat(labels.stream().map(Label::name), Stream.ofNullable(group)).toList();
  }

  /** The labels without their groups. */
  public Tensor plain(Tensor values) {
    return group == null ? values : values.select(1, 0);
  }

  static void encodeGroups(Values values, ColumnOutput out) {
    // Metrics carry it as a double, which holds 53 bits.
    out.encodeCells(values, (cell, bytes) -> bytes.putLong(hash(cell) >>> 11));
  }

  private static long hash(@Nullable Object cell) {
    return MurmurHash3.hash128x64((cell == null ? "" : Cells.key(cell)).getBytes(UTF_8))[0];
  }
}
