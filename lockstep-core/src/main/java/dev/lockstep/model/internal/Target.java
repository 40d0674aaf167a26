package dev.lockstep.model.internal;

import static java.util.Objects.requireNonNull;

import dev.lockstep.tensor.Tensor;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What a row is scored against.
 *
 * @param group a column whose values group the rows, for {@code group_auc}. With one, the labels
 *     have the shape {@code [rows, 2]}: the class, and a hash of the group.
 */
public record Target(Label label, @Nullable String group) {
  /** The columns whose cells follow the features' in a row. */
  public List<String> names() {
    return group == null ? List.of(label.name()) : List.of(label.name(), group);
  }

  /** The labels without their groups. */
  public Tensor plain(Tensor labels) {
    return group == null ? labels : labels.select(1, 0);
  }

  void encode(@Nullable Object[] cells, int from, ByteBuffer out) {
    label.encode(requireNonNull(cells[from]), out);
    if (group != null) {
      Object cell = cells[from + 1];
      byte[] key = (cell == null ? "" : Cells.key(cell)).getBytes(StandardCharsets.UTF_8);
      // Metrics carry it as a double, which holds 53 bits.
      out.putLong(org.apache.commons.codec.digest.MurmurHash3.hash128x64(key)[0] >>> 11);
    }
  }

  Tensor tensor(byte[] bytes, int rows) {
    return group == null
        ? Tensor.ofBytes(bytes, label.type(), rows)
        : Tensor.ofBytes(bytes, label.type(), rows, 2);
  }
}
