package dev.lockstep.model.internal.columns;

import dev.lockstep.data.Batch;
import dev.lockstep.model.internal.cells.Chunk;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.Tensors;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/** Rows as the bytes of a batch's tensors. Used by one thread, and unusable once it has thrown. */
public final class EncodedRows {
  private final BatchLayout layout;
  private final int capacity;
  private final byte[][] tensors;
  private final List<CellIssue.Rows> issues = new ArrayList<>(0);
  private int rows;

  public EncodedRows(BatchLayout layout, int capacity) {
    this.layout = layout;
    this.capacity = capacity;
    tensors = new byte[layout.slots.size()][];
    Arrays.setAll(tensors, slot -> new byte[Math.multiplyExact(capacity, rowBytes(slot))]);
  }

  /** Encodes cleaned chunks that start with the layout's columns, end to end. */
  public static EncodedRows of(BatchLayout layout, List<Chunk> chunks) {
    EncodedRows encoded = new EncodedRows(layout, Chunk.rowsOf(chunks));
    chunks.forEach(encoded::encode);
    return encoded;
  }

  private void encode(Chunk chunk) {
    List<BatchLayout.Field> fields = layout.fields;
    chunk.forEachColumn(fields.size(), 0, at -> encode(fields.get(at), chunk));
    rows += chunk.rows();
  }

  private void encode(BatchLayout.Field field, Chunk chunk) {
    int slot = field.slot();
    ColumnOutput out =
        new ColumnOutput(
            tensors[slot], rows, rowBytes(slot), field.offset(), chunk.places().folder());
    field.encoder().accept(chunk.column(field.column()), out);
    out.issues().forEach((kind, met) -> issues.add(new CellIssue.Rows(field.name(), kind, met)));
  }

  /** What encoding met. */
  public List<CellIssue.Rows> issues() {
    return issues;
  }

  /** Gives a row the id for unseen values in one category, by its place among the features. */
  public void hide(int feature, int row) {
    BatchLayout.Field field = layout.fields.get(feature);
    int at = row * rowBytes(field.slot()) + field.offset();
    Arrays.fill(tensors[field.slot()], at, at + Integer.BYTES, (byte) 0);
  }

  /** Appends some rows of the same layout. There must be room for them. */
  public void add(EncodedRows other, int from, int count) {
    for (int slot = 0; slot < tensors.length; slot++) {
      int size = rowBytes(slot);
      System.arraycopy(other.tensors[slot], from * size, tensors[slot], rows * size, count * size);
    }
    rows += count;
  }

  public int rows() {
    return rows;
  }

  /** How many more rows it takes. */
  public int room() {
    return capacity - rows;
  }

  public void clear() {
    rows = 0;
  }

  /** Views of each tensor's bytes. It needs no libtorch. */
  public Map<BatchLayout.Slot, ByteBuffer> bytes() {
    Map<BatchLayout.Slot, ByteBuffer> views = new LinkedHashMap<>();
    for (int slot = 0; slot < tensors.length; slot++) {
      views.put(layout.slots.get(slot), ByteBuffer.wrap(tensors[slot], 0, rows * rowBytes(slot)));
    }
    return views;
  }

  /** All its {@link #bytes} end to end, for {@link #unpack}. */
  public ByteBuffer pack() {
    Collection<ByteBuffer> views = bytes().values();
    ByteBuffer packed = ByteBuffer.allocate(views.stream().mapToInt(ByteBuffer::remaining).sum());
    views.forEach(packed::put);
    return packed.flip();
  }

  /** Each row's bytes end to end, as {@link BatchLayout#ofSample} has them. */
  public List<byte[]> samples() {
    int size = IntStream.range(0, tensors.length).map(this::rowBytes).sum();
    List<byte[]> samples = new ArrayList<>(rows);
    for (int row = 0; row < rows; row++) {
      ByteBuffer sample = ByteBuffer.allocate(size);
      for (int slot = 0; slot < tensors.length; slot++) {
        sample.put(tensors[slot], row * rowBytes(slot), rowBytes(slot));
      }
      samples.add(sample.array());
    }
    return samples;
  }

  public static EncodedRows unpack(BatchLayout layout, ByteBuffer packed, int rows) {
    EncodedRows encoded = new EncodedRows(layout, rows);
    Arrays.stream(encoded.tensors).forEach(packed::get);
    encoded.rows = rows;
    return encoded;
  }

  /** The rows as they are stored, in the current scope. There must be no room left. */
  public Batch toBatch() {
    Map<String, Tensor> inputs = new LinkedHashMap<>();
    Map<String, Tensor> labels = new LinkedHashMap<>();
    for (int i = 0; i < tensors.length; i++) {
      BatchLayout.Slot slot = layout.slots.get(i);
      (slot.label() ? labels : inputs)
          .put(slot.name(), Tensor.ofBytes(tensors[i], slot.type(), slot.shape(rows)));
    }
    return new Batch(Tensors.of(inputs), Tensors.of(labels));
  }

  private int rowBytes(int slot) {
    return layout.slots.get(slot).rowBytes();
  }
}
