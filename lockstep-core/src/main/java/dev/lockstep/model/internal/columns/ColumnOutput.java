package dev.lockstep.model.internal.columns;

import dev.lockstep.model.internal.cells.BadCell;
import dev.lockstep.model.internal.cells.Occurrences;
import dev.lockstep.model.internal.cells.RowLocations;
import dev.lockstep.model.internal.cells.Values;
import dev.lockstep.tensor.DType;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Path;
import java.util.BitSet;
import java.util.EnumMap;
import java.util.Map;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/** Where one column's elements go: its place in each of the next rows of a batch's tensor. */
public final class ColumnOutput {
  private static final VarHandle INTS =
      MethodHandles.byteArrayViewVarHandle(int[].class, ByteOrder.LITTLE_ENDIAN);

  private static final VarHandle LONGS =
      MethodHandles.byteArrayViewVarHandle(long[].class, ByteOrder.LITTLE_ENDIAN);

  /** Appends the elements of one cell. */
  public interface CellEncoder {
    void encode(@Nullable Object cell, ByteBuffer out);
  }

  /** As {@link RowLocations#folder}. */
  final @Nullable Path folder;

  private final byte[] bytes;
  private final int start;
  private final int stride;
  private final int firstRow;
  private final Map<CellIssue, BitSet> issues = new EnumMap<>(CellIssue.class);
  private int current;

  /** {@code offset} is the column's within a row of {@code stride} bytes. */
  ColumnOutput(byte[] bytes, int firstRow, int stride, int offset, @Nullable Path folder) {
    this.folder = folder;
    this.bytes = bytes;
    this.firstRow = firstRow;
    this.stride = stride;
    start = firstRow * stride + offset;
  }

  void putInt(int row, int value) {
    INTS.set(bytes, start + row * stride, value);
  }

  void putFloat(int row, float value) {
    putInt(row, Float.floatToRawIntBits(value));
  }

  void putDouble(int row, double value) {
    putDouble(row, 0, value);
  }

  void putDouble(int row, int element, double value) {
    LONGS.set(
        bytes, start + row * stride + element * Double.BYTES, Double.doubleToRawLongBits(value));
  }

  double getDouble(int row) {
    return Double.longBitsToDouble((long) LONGS.get(bytes, start + row * stride));
  }

  /** Turns the long or float that each of so many rows has been given into a double. */
  void widen(int rows, DType from) {
    for (int row = 0; row < rows; row++) {
      int at = start + row * stride;
      putDouble(
          row,
          from == DType.INT64
              ? (double) (long) LONGS.get(bytes, at)
              : Float.intBitsToFloat((int) INTS.get(bytes, at)));
    }
  }

  void putFloat(int row, int element, float value) {
    INTS.set(bytes, start + row * stride + element * Float.BYTES, Float.floatToRawIntBits(value));
  }

  void note(int row, CellIssue kind) {
    issues.computeIfAbsent(kind, unused -> new BitSet()).set(firstRow + row);
  }

  void note(BitSet rows, CellIssue kind) {
    if (firstRow == 0 && !rows.isEmpty()) {
      issues.put(kind, rows);
    } else {
      rows.stream().forEach(row -> note(row, kind));
    }
  }

  /** For a {@link CellEncoder}, of its cell. */
  void note(CellIssue kind) {
    note(current, kind);
  }

  /** Encodes each distinct cell once, and copies its elements to the other rows that have it. */
  void encodeCells(Values values, CellEncoder encoder) {
    Values coded = values.coded();
    Occurrences cells = Occurrences.in(coded);
    ByteBuffer out = ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN);
    int length = 0;
    for (current = 0; current < coded.size(); current++) {
      int at = start + current * stride;
      int earlier = cells.firstRow(cells.indexOf(current));
      if (earlier < current) {
        System.arraycopy(bytes, start + earlier * stride, bytes, at, length);
        copyNotes(earlier);
        continue;
      }
      try {
        encoder.encode(coded.cell(current), out.position(at));
      } catch (BadCell e) {
        throw e.inRow(current);
      }
      length = out.position() - at;
    }
  }

  /** As {@link #encodeCells}, where a missing value is so many floats of 0. */
  void encodeOrZeros(Values values, int floats, BiConsumer<Object, ByteBuffer> encoder) {
    encodeCells(
        values,
        (cell, out) -> {
          if (cell == null) {
            out.put(new byte[floats * Float.BYTES]);
          } else {
            encoder.accept(cell, out);
          }
        });
  }

  /** Appends the point on the unit circle that lies so far through one turn. */
  static void putCircle(ByteBuffer out, double turn) {
    out.putFloat((float) Math.sin(2 * Math.PI * turn))
        .putFloat((float) Math.cos(2 * Math.PI * turn));
  }

  /** By the rows of the whole batch. */
  Map<CellIssue, BitSet> issues() {
    return issues;
  }

  private void copyNotes(int from) {
    if (!issues.isEmpty()) {
      issues.values().forEach(rows -> rows.set(firstRow + current, rows.get(firstRow + from)));
    }
  }
}
