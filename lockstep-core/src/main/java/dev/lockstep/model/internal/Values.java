package dev.lockstep.model.internal;

import java.math.BigDecimal;
import java.util.Arrays;
import java.util.List;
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

  private final int size;
  private final int[] codes;
  private final long[] bits;
  private final Dictionary dictionary;

  /**
   * Takes over the arrays, which may be longer than needed. {@code bits} may be empty if no row is
   * a number.
   */
  public Values(int size, int[] codes, long[] bits, Dictionary dictionary) {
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
    return codes[row];
  }

  /** Of a row that is a number. */
  public long bits(int row) {
    return bits[row];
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
    int code = codes[row];
    long digits = bits[row];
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
    int code = codes[row];
    if (code >= MISSING) {
      return code == MISSING ? null : dictionary.get(code);
    } else if (code == DOUBLE) {
      return Double.longBitsToDouble(bits[row]);
    } else if (code == FLOAT) {
      return (float) Double.longBitsToDouble(bits[row]);
    } else if (code == DECIMAL) {
      return bits[row];
    } else if (code == WRITTEN) {
      return Long.toString(bits[row]);
    }
    BigDecimal exact = BigDecimal.valueOf(bits[row], scaleOf(code));
    return code < WRITTEN ? exact.toPlainString() : exact;
  }

  /** These rows, in this order. */
  public Values select(int[] rows) {
    int[] someCodes = new int[rows.length];
    long[] someBits = new long[mayHoldNumbers() ? rows.length : 0];
    for (int i = 0; i < rows.length; i++) {
      someCodes[i] = codes[rows[i]];
    }
    for (int i = 0; i < someBits.length; i++) {
      someBits[i] = bits[rows[i]];
    }
    return new Values(rows.length, someCodes, someBits, dictionary);
  }

  /** Digits beyond a double's are rounded before the division too, which only rarely shows. */
  private static double roundedOnce(double roundedTwice, long digits, int scale) {
    double slack = 4 * Math.ulp(roundedTwice);
    return Cells.rounded(roundedTwice - slack) == Cells.rounded(roundedTwice + slack)
        ? roundedTwice
        : BigDecimal.valueOf(digits, scale).doubleValue();
  }
}
