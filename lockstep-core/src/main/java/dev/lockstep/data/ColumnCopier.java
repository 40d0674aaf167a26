package dev.lockstep.data;

import dev.lockstep.BadInputException;
import dev.lockstep.internal.Require;
import dev.lockstep.tensor.DType;
import dev.lockstep.tensor.Tensor;
import java.lang.reflect.Array;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Copies a user's array or tensor into a {@link StoredColumn}. */
final class ColumnCopier {
  private static final int PIECE_BYTES = 16 << 20;

  private interface Piece {
    ByteBuffer of(int firstRow, int rows);
  }

  private ColumnCopier() {}

  static StoredColumn copy(String name, Object column) {
    return column instanceof Tensor tensor ? ofTensor(name, tensor) : ofArray(name, column);
  }

  private static StoredColumn ofTensor(String name, Tensor tensor) {
    Require.that(tensor.dim() > 0, "\"" + name + "\" is a scalar, and has no rows");
    StoredColumn column =
        new StoredColumn(tensor.dtype(), Arrays.copyOfRange(tensor.shape(), 1, tensor.dim()));
    return filled(
        column, Math.toIntExact(tensor.size(0)), (first, rows) -> piece(tensor, first, rows));
  }

  private static ByteBuffer piece(Tensor tensor, int first, int rows) {
    try (Tensor part = tensor.narrow(0, first, rows)) {
      return ByteBuffer.wrap(part.toBytes());
    }
  }

  private static StoredColumn ofArray(String name, Object array) {
    Class<?> element = array.getClass();
    List<Long> sizes = new ArrayList<>();
    for (Object level = array; element.isArray(); element = element.getComponentType()) {
      int length = level == null ? 0 : Array.getLength(level);
      sizes.add((long) length);
      level = length == 0 ? null : Array.get(level, 0);
    }
    boolean decimal = element == float.class || element == double.class;
    String found = "\"" + name + "\" is a " + array.getClass().getSimpleName();
    Require.that(
        decimal || element == int.class || element == long.class,
        found + "; a column is a Tensor, or an array of float, double, int or long");
    long[] shape = sizes.stream().mapToLong(Long::longValue).toArray();
    long[] rowShape = Arrays.copyOfRange(shape, 1, shape.length);
    StoredColumn column = new StoredColumn(decimal ? DType.FLOAT32 : DType.INT64, rowShape);
    Piece ofRows =
        (first, rows) -> {
          ByteBuffer piece =
              ByteBuffer.allocate(rows * column.rowBytes()).order(ByteOrder.LITTLE_ENDIAN);
          for (int row = first; row < first + rows; row++) {
            if (!put(Array.get(array, row), shape, 1, piece)) {
              String place = "row " + row + " of \"" + name + "\"";
              throw new BadInputException(
                  place + " is null, or lacks row 0's shape " + Arrays.toString(rowShape));
            }
          }
          return piece;
        };
    return filled(column, (int) shape[0], ofRows);
  }

  /**
   * Appends a number or a nested array; false if it does not have the shape from {@code dim} on.
   */
  private static boolean put(@Nullable Object value, long[] shape, int dim, ByteBuffer out) {
    if (value instanceof Number number) {
      if (number instanceof Float || number instanceof Double) {
        out.putFloat(number.floatValue());
      } else {
        out.putLong(number.longValue());
      }
      return true;
    }
    if (value == null || Array.getLength(value) != shape[dim]) {
      return false;
    }
    if (value instanceof float[] floats) {
      out.asFloatBuffer().put(floats);
      out.position(out.position() + Float.BYTES * floats.length);
      return true;
    }
    return IntStream.range(0, (int) shape[dim])
        .allMatch(i -> put(Array.get(value, i), shape, dim + 1, out));
  }

  private static StoredColumn filled(StoredColumn column, int rows, Piece piece) {
    int perPiece = Math.max(1, PIECE_BYTES / Math.max(1, column.rowBytes()));
    for (int first = 0; first < rows; first += perPiece) {
      int count = Math.min(perPiece, rows - first);
      column.append(piece.of(first, count), count);
    }
    return column;
  }
}
