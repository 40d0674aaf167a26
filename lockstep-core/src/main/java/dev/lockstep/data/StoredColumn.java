package dev.lockstep.data;

import dev.lockstep.tensor.DType;
import dev.lockstep.tensor.Tensor;
import dev.lockstep.tensor.internal.ops.TensorBytes;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.zip.CRC32C;

/**
 * Rows of one type and shape, as bytes in one or more pieces. Threads share it: the buffers are
 * read by absolute position only.
 */
final class StoredColumn {
  private final DType type;
  private final long[] rowShape;
  private final int rowBytes;
  private final List<ByteBuffer> pieces = new ArrayList<>();

  /** The first row of each piece, and then the number of rows. */
  private long[] starts = {0};

  StoredColumn(DType type, long[] rowShape) {
    this.type = type;
    this.rowShape = rowShape;
    rowBytes = Math.toIntExact(Arrays.stream(rowShape).reduce(type.bytes(), Math::multiplyExact));
  }

  void append(ByteBuffer piece, long rows) {
    if (rows > 0) {
      pieces.add(piece);
      starts = Arrays.copyOf(starts, starts.length + 1);
      starts[pieces.size()] = starts[pieces.size() - 1] + rows;
    }
  }

  boolean holds(DType otherType, long[] otherRowShape) {
    return type == otherType && Arrays.equals(rowShape, otherRowShape);
  }

  int rowBytes() {
    return rowBytes;
  }

  long rows() {
    return starts[pieces.size()];
  }

  void addTo(CRC32C sum) {
    pieces.forEach(piece -> sum.update(piece.duplicate().clear()));
  }

  Tensor gather(long[] rows) {
    long[] shape = new long[rowShape.length + 1];
    shape[0] = rows.length;
    System.arraycopy(rowShape, 0, shape, 1, rowShape.length);
    Tensor gathered = Tensor.empty(type, shape);
    copy(rows, TensorBytes.buffer(gathered));
    return gathered;
  }

  /** The command's script names this method, for the optimising compiler. */
  private void copy(long[] rows, ByteBuffer into) {
    ByteBuffer[] sources = new ByteBuffer[rows.length];
    int[] offsets = new int[rows.length];
    for (int i = 0; i < rows.length; i++) {
      int found = Arrays.binarySearch(starts, Objects.checkIndex(rows[i], rows()));
      int piece = found >= 0 ? found : -found - 2;
      sources[i] = pieces.get(piece);
      offsets[i] = (int) (rows[i] - starts[piece]) * rowBytes;
    }
    // A loop this short lets the CPU wait for several rows' memory at once.
    for (int i = 0; i < rows.length && rowBytes > 0; i++) {
      into.put(i * rowBytes, sources[i].get(offsets[i]));
    }
    for (int i = 0; i < rows.length; i++) {
      into.put(i * rowBytes, sources[i], offsets[i], rowBytes);
    }
  }
}
