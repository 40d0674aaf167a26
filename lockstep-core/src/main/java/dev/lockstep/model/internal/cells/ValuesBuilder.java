package dev.lockstep.model.internal.cells;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Collects one column's {@link Values}, a row at a time. It is used once, by one thread. */
public final class ValuesBuilder {
  private final List<Object> cells = new ArrayList<>();
  private @Nullable Map<Object, Integer> known;
  private int[] codes;
  private long[] bits = {};
  private int size;

  /** It grows past {@code expectedRows} if need be. */
  public ValuesBuilder(int expectedRows) {
    codes = new int[Math.max(1, expectedRows)];
  }

  /** Adds any cell that {@link Cells} reads. Equal texts share a code. */
  public void add(@Nullable Object cell) {
    if (cell == null) {
      addCode(Values.MISSING);
    } else if (cell instanceof String) {
      known = known == null ? new HashMap<>() : known;
      addCode(known.computeIfAbsent(cell, this::define));
    } else if (cell instanceof Double number) {
      addDouble(number);
    } else if (cell instanceof Float number) {
      addFloat(number);
    } else if (cell instanceof Long || cell instanceof Integer) {
      addWhole(((Number) cell).longValue());
    } else {
      addCode(define(cell));
    }
  }

  /** NaN is a missing value. */
  public void addDouble(double value) {
    addNumber(
        Double.isNaN(value) ? Values.MISSING : Values.DOUBLE, Double.doubleToRawLongBits(value));
  }

  private void addFloat(float value) {
    addNumber(
        Float.isNaN(value) ? Values.MISSING : Values.FLOAT, Double.doubleToRawLongBits(value));
  }

  public void addWhole(long value) {
    addNumber(Values.decimal(0), value);
  }

  /** See {@link Values} for the codes of numbers. */
  public void addNumber(int code, long value) {
    addCode(code);
    if (bits.length < size) {
      bits = Arrays.copyOf(bits, codes.length);
    }
    bits[size - 1] = value;
  }

  /** Adds {@link Values#MISSING}, or a cell that has been {@linkplain #define defined}. */
  public void addCode(int code) {
    if (size == codes.length) {
      codes = Arrays.copyOf(codes, 2 * size);
    }
    codes[size++] = code;
  }

  /** Puts a cell in the dictionary, and returns its code. It adds no row. */
  public int define(Object cell) {
    cells.add(cell);
    return cells.size() - 1;
  }

  public Values build() {
    return new Values(
        size,
        codes,
        bits.length > 0 && bits.length < size ? Arrays.copyOf(bits, size) : bits,
        cells.isEmpty() ? Dictionary.EMPTY : new Dictionary(cells));
  }
}
