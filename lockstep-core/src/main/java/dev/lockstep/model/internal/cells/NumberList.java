package dev.lockstep.model.internal.cells;

import dev.lockstep.tensor.DType;
import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** A cell that is a list of numbers, without a box for each. The arrays are not copied. */
public final class NumberList extends java.util.AbstractList<Number> {
  /** Gets an element with its position. */
  public interface Visitor {
    void visit(int position, double value);
  }

  private final int size;

  /** Ascending; null if every element is among the values. */
  private final int @Nullable [] positions;

  private final double[] values;

  /** What kind of number the elements were, as a code of {@link Values}. It decides their text. */
  private final int code;

  private NumberList(int size, int @Nullable [] positions, double[] values, int code) {
    this.code = code;
    this.size = size;
    this.positions = positions;
    this.values = values;
  }

  public static NumberList dense(double[] values) {
    return of(Values.DOUBLE, values);
  }

  /** Typed numbers of one code of {@link Values}. Decimals may have up to 15 digits. */
  public static NumberList of(int code, double[] values) {
    return new NumberList(values.length, null, values, code);
  }

  /** Zeros, but for the values at these ascending positions. */
  public static NumberList sparse(int size, int[] positions, double[] values) {
    return new NumberList(size, positions, values, Values.DOUBLE);
  }

  @Override
  public int size() {
    return size;
  }

  @Override
  public Number get(int index) {
    Objects.checkIndex(index, size);
    int at = positions == null ? index : Arrays.binarySearch(positions, index);
    double value = at < 0 ? 0 : values[at];
    int scale = Values.scaleOf(code);
    if (scale == 0) {
      return (long) value;
    } else if (scale > 0) {
      return BigDecimal.valueOf(Math.round(value * Math.pow(10, scale)), scale);
    } else if (code == Values.FLOAT) {
      return (float) value;
    }
    return value;
  }

  public int nonZeros() {
    int count = 0;
    for (double value : values) {
      count += value == 0 ? 0 : 1;
    }
    return count;
  }

  public void forEachNonZero(Visitor visitor) {
    for (int i = 0; i < values.length; i++) {
      if (values[i] != 0) {
        visitor.visit(positions == null ? i : positions[i], values[i]);
      }
    }
  }

  /** Whether all are whole numbers from 0 to 255. */
  public boolean holdsBytes() {
    for (double value : values) {
      if (value != ((int) value & 0xff)) {
        return false;
      }
    }
    return true;
  }

  /** Appends all elements, as UINT8 or FLOAT32. */
  public void putDense(String column, DType type, ByteBuffer out) {
    int start = out.position();
    int bytes = type.bytes();
    if (positions != null) {
      out.put(start, new byte[size * bytes]);
    }
    for (int i = 0; i < values.length; i++) {
      int at = start + bytes * (positions == null ? i : positions[i]);
      if (type == DType.UINT8) {
        out.put(at, (byte) (int) values[i]);
      } else {
        out.putFloat(at, finite(column, values[i]));
      }
    }
    out.position(start + size * bytes);
  }

  /**
   * Appends so many pairs of a position and a value. Those left over add 0 to the first element.
   */
  public void putSparse(String column, int pairs, ByteBuffer out) {
    int left = pairs;
    for (int i = 0; i < values.length; i++) {
      if (values[i] != 0) {
        out.putFloat(positions == null ? i : positions[i]).putFloat(finite(column, values[i]));
        left--;
      }
    }
    for (; left > 0; left--) {
      out.putLong(0);
    }
  }

  private static float finite(String column, double value) {
    if (!Float.isFinite((float) value)) {
      throw new BadCell(
          column, "the list holds " + value + ", which is not a finite 32-bit number");
    }
    return (float) value;
  }
}
