package dev.lockstep.model.internal.columns;

import dev.lockstep.data.Batch;
import dev.lockstep.data.internal.SampleLayout;
import dev.lockstep.model.internal.cells.Values;
import dev.lockstep.tensor.DType;
import java.util.ArrayList;
import java.util.Arrays;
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

  /** The column at a place in a chunk, and where it goes. A weight goes beside every label. */
  record Field(
      String name, int column, int slot, int offset, BiConsumer<Values, ColumnOutput> encoder) {}

  final List<Slot> slots = new ArrayList<>();
  final List<Field> fields = new ArrayList<>();
  private final long rowBytes;

  /** With no {@code target} the rows have no labels. */
  public BatchLayout(Features features, @Nullable Target target) {
    this(features, target, false);
  }

  /** For rows that are not trained on, whose labels {@link Label#encodeToScore} takes. */
  public static BatchLayout toScore(Features features, @Nullable Target target) {
    return new BatchLayout(features, target, true);
  }

  private BatchLayout(Features features, @Nullable Target target, boolean scored) {
    Map<String, Integer> inputs = new HashMap<>();
    for (Column column : features.columns()) {
      int slot = inputs.computeIfAbsent(column.input(), name -> slots.size());
      if (slot == slots.size()) {
        slots.add(new Slot(column.input(), false, column.type(), 0));
      }
      int before = slots.get(slot).width();
      slots.set(slot, new Slot(column.input(), false, column.type(), before + column.width()));
      fields.add(
          new Field(
              column.name(), fields.size(), slot, before * column.type().bytes(), column::encode));
    }
    if (target != null) {
      addLabels(target, scored);
    }
    rowBytes = slots.stream().mapToLong(Slot::rowBytes).sum();
  }

  /** The columns that a chunk must start with: the features, and then the target's. */
  public List<String> columns() {
    return fields.stream()
        .map(Field::name)
        .limit(fields.get(fields.size() - 1).column() + 1L)
        .toList();
  }

  /** That of one row as a stream's sample. */
  public SampleLayout ofSample() {
    List<SampleLayout.Part> parts = new ArrayList<>();
    for (Slot slot : slots) {
      List<Long> shape = Arrays.stream(slot.shape(1)).skip(1).boxed().toList();
      parts.add(new SampleLayout.Part(slot.name(), slot.label(), slot.type(), shape));
    }
    return new SampleLayout(parts);
  }

  /** How many rows fit in so many bytes, but at least one. */
  public int rowsIn(int bytes) {
    return (int) Math.max(1, bytes / rowBytes);
  }

  private void addLabels(Target target, boolean scored) {
    String group = target.group();
    String weight = target.weight();
    int width = 1 + (group == null ? 0 : 1) + (target.hasWeights() ? 1 : 0);
    int first = slots.size();
    for (Label label : target.labels()) {
      var encoder = widened(scored ? label::encodeToScore : label::encode, label.type(), target);
      if (target.partial()) {
        encoder = encoder.andThen(Target::encodePresence);
      }
      fields.add(new Field(label.name(), fields.size(), slots.size(), 0, encoder));
      String name = target.labels().size() == 1 ? Batch.LABEL : label.name();
      DType type = target.hasWeights() ? DType.FLOAT64 : label.type();
      slots.add(new Slot(name, true, type, width == 1 ? 0 : width));
    }
    int column = fields.size();
    for (int slot = first; weight != null && slot < slots.size(); slot++) {
      boolean noted = slot == first;
      BiConsumer<Values, ColumnOutput> encoder =
          (values, out) -> WeightColumn.encode(weight, values, out, noted, target.partial());
      fields.add(new Field(weight, column, slot, (width - 1) * Double.BYTES, encoder));
    }
    if (group != null) {
      var encoder = widened(Target::encodeGroups, DType.INT64, target);
      fields.add(new Field(group, fields.size(), first, Long.BYTES, encoder));
    }
  }

  /** What lies beside a weight is a double too. */
  private static BiConsumer<Values, ColumnOutput> widened(
      BiConsumer<Values, ColumnOutput> encoder, DType type, Target target) {
    return target.hasWeights()
        ? encoder.andThen((values, out) -> out.widen(values.size(), type))
        : encoder;
  }
}
