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
  private record Input(DType type, int width, ByteBuffer bytes) {}

  private final List<Column> columns;
  private final @Nullable Target target;
  private final Map<String, Input> inputs = new LinkedHashMap<>();
  private final List<ByteBuffer> buffers = new ArrayList<>();
  private final ByteBuffer labels;
  private final int capacity;
  private int rows;

  /** It holds {@code mostRows} rows, or as many as fit in {@code mostBytes}, but at least one. */
  public RowEncoder(Features features, @Nullable Target target, int mostRows, int mostBytes) {
    columns = features.columns();
    this.target = target;
    long rowBytes =
        columns.stream().mapToLong(column -> (long) column.width() * column.type().bytes()).sum();
    capacity = (int) Math.max(1, Math.min(mostRows, mostBytes / (rowBytes + Long.BYTES)));
    labels = allocate(2 * Long.BYTES);
    for (Column column : columns) {
      Input input =
          inputs.computeIfAbsent(
              column.input(),
              name ->
                  new Input(
                      column.type(),
                      features.width(name),
                      allocate(features.width(name) * column.type().bytes())));
      buffers.add(input.bytes());
    }
  }

  /**
   * Adds cleaned cells, in the order of the columns and then of the target's. Returns the columns
   * whose category was not in the vocabulary.
   */
  public List<String> add(@Nullable Object[] cells) {
    List<String> unknown = new ArrayList<>(0);
    for (int i = 0; i < columns.size(); i++) {
      if (!columns.get(i).encode(cells[i], buffers.get(i))) {
        unknown.add(columns.get(i).name());
      }
    }
    if (target != null) {
      target.encode(cells, columns.size(), labels);
    }
    rows++;
    return unknown;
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
        target == null
            ? Tensors.none()
            : Tensors.of(Batch.LABEL, target.tensor(drain(labels), rows));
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
