package dev.lockstep.model.internal.cells;

import static java.util.Objects.requireNonNull;

import dev.lockstep.internal.Seeds;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.IntPredicate;
import java.util.stream.DoubleStream;
import org.jspecify.annotations.Nullable;

/**
 * One column of a {@link Chunk}, immutable. Each row has a code: the place of its cell in a {@link
 * Dictionary}, or a negative one for a missing value or for the kind of number that the row's 64
 * bits hold. So a number is never boxed, and still gives back the cell that it was.
 */
public final class Values {
  public static final int MISSING = -1;

  /** The bits are those of a double that is not NaN. */
  public static final int DOUBLE = -2;

  /** Likewise, for a value that was a float. */
  public static final int FLOAT = -3;

  /** Up to here a double holds every power of ten. */
  public static final int MOST_DECIMALS = 22;

  private static final int DECIMAL = -4;
  private static final int SCALES = 32;
  private static final int WRITTEN = DECIMAL - SCALES;
  private static final long EXACT_IN_DOUBLE = 1L << 53;
  private static final double[] TENS =
      DoubleStream.iterate(1, power -> 10 * power).limit(SCALES).toArray();

  private final int first;
  private final int size;
  private final int[] codes;
  private final long[] bits;
  private final Dictionary dictionary;

  /**
   * Takes over the arrays, which may be longer than needed. {@code bits} may be empty if no row is
   * a number.
   */
  public Values(int size, int[] codes, long[] bits, Dictionary dictionary) {
    this(0, size, codes, bits, dictionary);
  }

  private Values(int first, int size, int[] codes, long[] bits, Dictionary dictionary) {
    this.first = first;
    this.size = size;
    this.codes = codes;
    this.bits = bits;
    this.dictionary = dictionary;
  }

  /** The code of a typed number whose bits are its digits, {@code scale} of them decimals. */
  public static int decimal(int scale) {
    return DECIMAL - scale;
  }

  /**
   * As {@link #decimal}, for text that {@link BigDecimal#toPlainString} would write just so: no
   * plus sign, exponent, leading zero or negative zero, and digits on both sides of a point.
   */
  public static int written(int scale) {
    return WRITTEN - scale;
  }

  public static boolean isNumber(int code) {
    return code < MISSING;
  }

  /** How many decimals a number of this code has, or -1 if it is in floating point. */
  public static int scaleOf(int code) {
    return code > DECIMAL ? -1 : (DECIMAL - code) & (SCALES - 1);
  }

  /** One cell, or null, in every row. */
  public static Values repeating(@Nullable Object cell, int rows) {
    int[] codes = new int[rows];
    Arrays.fill(codes, cell == null ? MISSING : 0);
    return new Values(
        rows, codes, new long[0], cell == null ? Dictionary.EMPTY : new Dictionary(List.of(cell)));
  }

  public int size() {
    return size;
  }

  public int code(int row) {
    return codes[first + row];
  }

  /** Of a row that is a number. */
  public long bits(int row) {
    return bits[first + row];
  }

  public Dictionary dictionary() {
    return dictionary;
  }

  /** False if no row is a number. */
  public boolean mayHoldNumbers() {
    return bits.length > 0;
  }

  /** What {@link Cells#number} would make of a row that is a number. */
  public double number(int row) {
    int code = code(row);
    long digits = bits(row);
    if (code > DECIMAL) {
      return Cells.rounded(Double.longBitsToDouble(digits));
    }
    int scale = (DECIMAL - code) & (SCALES - 1);
    double value = (double) digits / TENS[scale];
    return Cells.rounded(
        scale == 0 || (digits < EXACT_IN_DOUBLE && digits > -EXACT_IN_DOUBLE)
            ? value
            : roundedOnce(value, digits, scale));
  }

  /** The row as a cell that {@link Cells} reads. It boxes a number. */
  public @Nullable Object cell(int row) {
    int code = code(row);
    if (code >= MISSING) {
      return code == MISSING ? null : dictionary.get(code);
    } else if (code == DOUBLE) {
      return Double.longBitsToDouble(bits(row));
    } else if (code == FLOAT) {
      return (float) Double.longBitsToDouble(bits(row));
    } else if (code == DECIMAL) {
      return bits(row);
    } else if (code == WRITTEN) {
      return Long.toString(bits(row));
    }
    BigDecimal exact = BigDecimal.valueOf(bits(row), scaleOf(code));
    return code < WRITTEN ? exact.toPlainString() : exact;
  }

  /** The same rows with their numbers in the dictionary, where equal ones share a code. */
  public Values coded() {
    if (!mayHoldNumbers()) {
      return this;
    }
    List<Object> cells = new ArrayList<>();
    int[] others = new int[size];
    // Open addressing, of the first row that had each code and bits, counted from 1.
    int[] seen = new int[4 * Integer.highestOneBit(size | 1)];
    for (int row = 0; row < size; row++) {
      int code = code(row);
      if (code == MISSING) {
        others[row] = MISSING;
        continue;
      }
      long own = isNumber(code) ? bits(row) : 0;
      int slot = (int) Seeds.next(own, code) & (seen.length - 1);
      while (seen[slot] > 0 && !holds(seen[slot] - 1, code, own)) {
        slot = (slot + 1) & (seen.length - 1);
      }
      if (seen[slot] == 0) {
        seen[slot] = row + 1;
        others[row] = cells.size();
        cells.add(requireNonNull(cell(row)));
      } else {
        others[row] = others[seen[slot] - 1];
      }
    }
    return new Values(size, others, new long[0], new Dictionary(cells));
  }

  /** The same rows, of which those that pass are missing. */
  Values without(IntPredicate rows) {
    int[] others = null;
    for (int row = 0; row < size; row++) {
      if (rows.test(row)) {
        others = others == null ? codes.clone() : others;
        others[first + row] = MISSING;
      }
    }
    return others == null ? this : new Values(first, size, others, bits, dictionary);
  }

  /** The same codes, for other cells. */
  Values with(Dictionary other) {
    return new Values(first, size, codes, bits, other);
  }

  /** A view of so many rows from {@code row} on. */
  public Values slice(int row, int count) {
    return new Values(first + row, count, codes, bits, dictionary);
  }

  /** These rows, in this order. */
  Values select(int[] rows) {
    int[] someCodes = new int[rows.length];
    long[] someBits = new long[mayHoldNumbers() ? rows.length : 0];
    for (int i = 0; i < rows.length; i++) {
      someCodes[i] = code(rows[i]);
    }
    for (int i = 0; i < someBits.length; i++) {
      someBits[i] = bits(rows[i]);
    }
    return new Values(rows.length, someCodes, someBits, dictionary);
  }

  private boolean holds(int row, int code, long number) {
    return code(row) == code && (!isNumber(code) || bits(row) == number);
  }

  /** Digits beyond a double's are rounded before the division too, which only rarely shows. */
  private static double roundedOnce(double roundedTwice, long digits, int scale) {
    double slack = 4 * Math.ulp(roundedTwice);
    return Cells.rounded(roundedTwice - slack) == Cells.rounded(roundedTwice + slack)
        ? roundedTwice
        : BigDecimal.valueOf(digits, scale).doubleValue();
  }
}
