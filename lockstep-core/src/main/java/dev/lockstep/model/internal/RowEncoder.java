package dev.lockstep.model.internal;

import static java.util.Objects.requireNonNull;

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
  private record Input(DType type, int width, ByteBuffer bytes) {}

  private final List<Column> columns;
  private final @Nullable Label label;
  private final Map<String, Input> inputs = new LinkedHashMap<>();
  private final List<ByteBuffer> targets = new ArrayList<>();
  private final ByteBuffer labels;
  private final int capacity;
  private int rows;

  /** It holds {@code mostRows} rows, or as many as fit in {@code mostBytes}, but at least one. */
  public RowEncoder(Features features, @Nullable Label label, int mostRows, int mostBytes) {
    columns = features.columns();
    this.label = label;
    long rowBytes =
        columns.stream().mapToLong(column -> (long) column.width() * column.type().bytes()).sum();
    capacity = (int) Math.max(1, Math.min(mostRows, mostBytes / (rowBytes + Long.BYTES)));
    labels = allocate(Long.BYTES);
    for (Column column : columns) {
      Input input =
          inputs.computeIfAbsent(
              column.input(),
              name ->
                  new Input(
                      column.type(),
                      features.width(name),
                      allocate(features.width(name) * column.type().bytes())));
      targets.add(input.bytes());
    }
  }

  /** {@code cells} are in the order of the columns, followed by the label's if there is one. */
  public void add(@Nullable Object[] cells) {
    for (int i = 0; i < columns.size(); i++) {
      columns.get(i).encode(Cells.isMissing(cells[i]) ? null : cells[i], targets.get(i));
    }
    if (label != null) {
      label.encode(requireNonNull(cells[columns.size()]), labels);
    }
    rows++;
  }

  public int rows() {
    return rows;
  }

  public boolean isFull() {
    return rows == capacity;
  }

  /** The rows so far, as they are stored, in the current scope. The encoder is then empty. */
  public Batch take() {
    Map<String, Tensor> tensors = new LinkedHashMap<>();
    inputs.forEach(
        (name, input) ->
            tensors.put(
                name, Tensor.ofBytes(drain(input.bytes()), input.type(), rows, input.width())));
    Tensors encoded =
        label == null
            ? Tensors.none()
            : Tensors.of(Batch.LABEL, Tensor.ofBytes(drain(labels), label.type(), rows));
    rows = 0;
    return new Batch(Tensors.of(tensors), encoded);
  }

  private ByteBuffer allocate(int rowBytes) {
    return ByteBuffer.allocate(Math.multiplyExact(capacity, rowBytes))
        .order(ByteOrder.LITTLE_ENDIAN);
  }

  private static byte[] drain(ByteBuffer buffer) {
    byte[] bytes = new byte[buffer.flip().remaining()];
    buffer.get(bytes).clear();
    return bytes;
  }
}
