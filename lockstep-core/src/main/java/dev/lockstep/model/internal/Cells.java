package dev.lockstep.model.internal;

import dev.lockstep.internal.Spelling;
import java.math.BigDecimal;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Reads raw values: null, strings, numbers, booleans, dates, and lists of those. A value means the
 * same whether it came typed, as from Parquet, or as text.
 */
public final class Cells {
  /** Up to here float32 holds every whole number. */
  private static final double EXACT_IN_FLOAT = 1 << 24;

  private Cells() {}

  /** The cell as a number, or NaN if it is none. */
  public static double number(Object cell) {
    double value;
    if (cell instanceof Number number) {
      value = number.doubleValue();
    } else if (cell instanceof Boolean flag) {
      value = flag ? 1 : 0;
    } else {
      value = cell instanceof String text ? parse(text.strip()) : Double.NaN;
    }
    // So that 0.1 stored as float32 equals 0.1 written out.
    return Math.abs(value) < EXACT_IN_FLOAT ? (double) (float) value : value;
  }

  /** The cell as a finite number; an error if it is none. */
  public static double finite(String column, Object cell) {
    double value = number(cell);
    if (!Float.isFinite((float) value)) {
      throw new BadCell(
          column,
          Spelling.quote(text(cell))
              + " is not a "
              + (Double.isNaN(value) ? "" : "finite 32-bit ")
              + "number");
    }
    return value;
  }

  public static boolean isMissing(@Nullable Object cell) {
    return cell == null
        || (cell instanceof Double wide && wide.isNaN())
        || (cell instanceof Float narrow && narrow.isNaN());
  }

  /** The cell as text. A whole number has no decimal point, whatever type held it. */
  public static String text(Object cell) {
    if (cell instanceof String text) {
      return text.strip();
    } else if (cell instanceof BigDecimal decimal) {
      return decimal.stripTrailingZeros().toPlainString();
    } else if ((cell instanceof Double || cell instanceof Float)
        && Double.isFinite(((Number) cell).doubleValue())) {
      return text(new BigDecimal(cell.toString()));
    }
    return cell.toString();
  }

  /** The elements of a list or an array; null for any other cell. */
  public static @Nullable List<?> elements(Object cell) {
    if (cell instanceof List<?> list) {
      return list;
    } else if (cell instanceof Object[] array) {
      return Arrays.asList(array);
    } else if (cell.getClass().isArray()) {
      return IntStream.range(0, java.lang.reflect.Array.getLength(cell))
          .mapToObj(i -> java.lang.reflect.Array.get(cell, i))
          .toList();
    }
    return null;
  }

  /** Plain decimal notation only: Java's own parser also takes "1d", "1f" and hexadecimal. */
  private static double parse(String text) {
    if (text.isEmpty()
        || text.chars().anyMatch(c -> (c < '0' || c > '9') && "+-.eE".indexOf(c) < 0)) {
      return Double.NaN;
    }
    try {
      return Double.parseDouble(text);
    } catch (NumberFormatException e) {
      return Double.NaN;
    }
  }
}
