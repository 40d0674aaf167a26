package dev.lockstep.model.internal;

import dev.lockstep.data.Batch;
import dev.lockstep.tensor.DType;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.Tensors;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Collects raw rows into a batch. Used by one thread, and unusable once it has thrown. */
public final class RowEncoder {
  /** One tensor of the batch. A width of 0 stands for one element with no dimension of its own. */
  private record Slot(DType type, int width, ByteBuffer bytes) {
    Tensor take(int rows) {
      byte[] taken = new byte[bytes.flip().remaining()];
      bytes.get(taken).clear();
      return width == 0
          ? Tensor.ofBytes(taken, type, rows)
          : Tensor.ofBytes(taken, type, rows, width);
    }

    int rowBytes() {
      return Math.max(1, width) * type.bytes();
    }
  }

  private final List<Column> columns;
  private final @Nullable Target target;
  private final Map<String, Slot> inputs = new LinkedHashMap<>();
  private final Map<String, Slot> labels = new LinkedHashMap<>();
  private final List<Slot> slots = new ArrayList<>();
  private final List<ByteBuffer> ofColumns = new ArrayList<>();
  private final List<ByteBuffer> ofLabels = new ArrayList<>();
  private final int capacity;
  private int rows;

  /** It holds {@code mostRows} rows, or as many as fit in {@code mostBytes}, but at least one. */
  public RowEncoder(Features features, @Nullable Target target, int mostRows, int mostBytes) {
    columns = features.columns();
    this.target = target;
    List<Label> all = target == null ? List.of() : target.labels();
    long rowBytes =
        columns.stream().mapToLong(column -> (long) column.width() * column.type().bytes()).sum();
    capacity =
        (int)
            Math.max(
                1,
                Math.min(
                    mostRows,
                    mostBytes / (rowBytes + (long) Long.BYTES * Math.max(1, all.size()))));
    for (Column column : columns) {
      ofColumns.add(
          inputs
              .computeIfAbsent(column.input(), name -> slot(column.type(), features.width(name)))
              .bytes());
    }
    for (Label label : all) {
      Slot slot = slot(label.type(), target != null && target.group() != null ? 2 : 0);
      labels.put(all.size() == 1 ? Batch.LABEL : label.name(), slot);
      ofLabels.add(slot.bytes());
    }
  }

  /**
   * Adds cleaned cells, in the order of the columns and then of the target's. Returns the columns
   * whose category was not in the vocabulary.
   */
  public List<String> add(@Nullable Object[] cells) {
    List<String> unknown = new ArrayList<>(0);
    for (int i = 0; i < columns.size(); i++) {
      if (!columns.get(i).encode(cells[i], ofColumns.get(i))) {
        unknown.add(columns.get(i).name());
      }
    }
    if (target != null) {
      target.encode(cells, columns.size(), ofLabels);
    }
    rows++;
    return unknown;
  }

  public int rows() {
    return rows;
  }

  /** How many more rows it takes. */
  public int room() {
    return capacity - rows;
  }

  public boolean isFull() {
    return rows == capacity;
  }

  /** The rows so far, as they are stored, in the current scope. The encoder is then empty. */
  public Batch take() {
    Batch batch = new Batch(take(inputs), take(labels));
    rows = 0;
    return batch;
  }

  /**
   * As {@link #take}, but as bytes for another encoder's {@link #addPacked}. It needs no libtorch.
   */
  public byte[] takePacked() {
    ByteBuffer packed =
        ByteBuffer.allocate(slots.stream().mapToInt(slot -> slot.bytes().position()).sum());
    for (Slot slot : slots) {
      packed.put(slot.bytes().flip());
      slot.bytes().clear();
    }
    rows = 0;
    return packed.array();
  }

  /** Adds so many rows from an encoder of the same columns. There must be room for them. */
  public void addPacked(ByteBuffer packed, int count) {
    int offset = packed.position();
    for (Slot slot : slots) {
      slot.bytes().put(packed.slice(offset, count * slot.rowBytes()));
      offset += count * slot.rowBytes();
    }
    rows += count;
  }

  private Tensors take(Map<String, Slot> named) {
    Map<String, Tensor> tensors = new LinkedHashMap<>();
    named.forEach((name, slot) -> tensors.put(name, slot.take(rows)));
    return Tensors.of(tensors);
  }

  private Slot slot(DType type, int width) {
    int bytes = Math.multiplyExact(capacity, Math.max(1, width) * type.bytes());
    Slot slot = new Slot(type, width, ByteBuffer.allocate(bytes).order(ByteOrder.LITTLE_ENDIAN));
    slots.add(slot);
    return slot;
  }
}
