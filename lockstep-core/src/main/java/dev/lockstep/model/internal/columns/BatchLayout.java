package dev.lockstep.model.internal.columns;

import dev.lockstep.data.Batch;
import dev.lockstep.model.internal.cells.Values;
import dev.lockstep.tensor.DType;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/** Where each column and label lies in the tensors of a batch, as it is stored. It is immutable. */
public final class BatchLayout {
  /** One tensor. A width of 0 stands for one element with no dimension of its own. */
  public record Slot(String name, boolean label, DType type, int width) {
    int rowBytes() {
      return Math.multiplyExact(Math.max(1, width), type.bytes());
    }

    public long[] shape(int rows) {
      return width == 0 ? new long[] {rows} : new long[] {rows, width};
    }
  }

  /** One column of a chunk, and where it goes. */
  record Field(String name, int slot, int offset, BiConsumer<Values, ColumnOutput> encoder) {}

  final List<Slot> slots = new ArrayList<>();
  final List<Field> fields = new ArrayList<>();
  private final long rowBytes;

  /** With no {@code target} the rows have no labels. */
  public BatchLayout(Features features, @Nullable Target target) {
    Map<String, Integer> inputs = new HashMap<>();
    for (Column column : features.columns()) {
      int slot = inputs.computeIfAbsent(column.input(), name -> slots.size());
      if (slot == slots.size()) {
        slots.add(new Slot(column.input(), false, column.type(), 0));
      }
      int before = slots.get(slot).width();
      slots.set(slot, new Slot(column.input(), false, column.type(), before + column.width()));
      fields.add(new Field(column.name(), slot, before * column.type().bytes(), column::encode));
    }
    if (target != null) {
      addLabels(target);
    }
    rowBytes = slots.stream().mapToLong(Slot::rowBytes).sum();
  }

  /** The columns that a chunk must start with: the features, and then the target's. */
  public List<String> columns() {
    return fields.stream().map(Field::name).toList();
  }

  /** How many rows fit in so many bytes, but at least one. */
  public int rowsIn(int bytes) {
    return (int) Math.max(1, bytes / rowBytes);
  }

  private void addLabels(Target target) {
    String group = target.group();
    for (Label label : target.labels()) {
      fields.add(new Field(label.name(), slots.size(), 0, label::encode));
      String name = target.labels().size() == 1 ? Batch.LABEL : label.name();
      slots.add(new Slot(name, true, label.type(), group == null ? 0 : 2));
    }
    if (group != null) {
      fields.add(new Field(group, slots.size() - 1, Long.BYTES, Target::encodeGroups));
    }
  }
}
