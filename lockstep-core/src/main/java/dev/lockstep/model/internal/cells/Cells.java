package dev.lockstep.model.internal.cells;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.exc.StreamConstraintsException;
import com.fasterxml.jackson.core.io.NumberInput;
import com.fasterxml.jackson.core.json.JsonReadFeature;
import com.fasterxml.jackson.databind.ObjectReader;
import dev.lockstep.internal.Json;
import dev.lockstep.internal.Spelling;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.commons.lang3.StringUtils;
import org.jspecify.annotations.Nullable;

/**
 * Reads raw values: strings, {@link Numeral}s, numbers, booleans, dates, and lists of those. A
 * value means the same whether it came typed, as from Parquet, or as text.
 */
public final class Cells {
  /** Up to here float32 holds every whole number. */
  public static final double EXACT_IN_FLOAT = 1 << 24;

  private static final int FIRST_COMBINING = 0x300;
  private static final Pattern WHOLE = Pattern.compile("(-?\\d+)[.,]0{1,2}");
  private static final ObjectReader LISTS =
      Json.MAPPER.readerFor(List.class).with(JsonReadFeature.ALLOW_SINGLE_QUOTES);

  private Cells() {}

  /** The cell as a number, or NaN if it is none. */
  public static double number(Object cell) {
    return rounded(exactNumber(cell));
  }

  /** The same, with all the digits that a double holds. */
  public static double exactNumber(Object cell) {
    if (cell instanceof String text) {
      return parse(strip(text));
    } else if (cell instanceof Number number) {
      return number.doubleValue();
    }
    return cell instanceof Numeral numeral ? numeral.value() : Double.NaN;
  }

  /** So that 0.1 stored as float32 equals 0.1 written out. */
  public static double rounded(double value) {
    return Math.abs(value) < EXACT_IN_FLOAT ? (double) (float) value : value;
  }

  /** Whether the cell is an infinity, typed or as Python, R, Java or SQL write one. */
  public static boolean isInfinite(Object cell) {
    if (!(cell instanceof String written)) {
      return (cell instanceof Double || cell instanceof Float)
          && Double.isInfinite(((Number) cell).doubleValue());
    }
    String text = strip(written);
    String unsigned = text.startsWith("-") || text.startsWith("+") ? text.substring(1) : text;
    return unsigned.equalsIgnoreCase("inf") || unsigned.equalsIgnoreCase("infinity");
  }

  /** The cell as a finite number, with true as 1; an error if it is none. */
  public static double finite(String column, Object cell) {
    double value = number(cell);
    if (Float.isFinite((float) value)) {
      return value;
    }
    return switch (key(cell)) {
      case "true" -> 1;
      case "false" -> 0;
      default -> throw new BadCell(column, whyNoNumber(cell));
    };
  }

  public static String whyNoNumber(Object cell) {
    String quoted = Spelling.quote(text(cell));
    if (!Double.isNaN(number(cell))) {
      return quoted + " is not a finite 32-bit number";
    } else if (cell instanceof Numeral) {
      return quoted
          + " could have a decimal mark or a thousands separator. Set data.decimal to \".\" or \",\".";
    }
    return quoted
        + " is not a number. If it means \"no value\", list it under the column's missing.";
  }

  /** The cell as text, without padding. A typed whole number has no decimal point. */
  public static String text(Object cell) {
    if (cell instanceof BigDecimal decimal) {
      return decimal.stripTrailingZeros().toPlainString();
    } else if ((cell instanceof Double || cell instanceof Float)
        && Double.isFinite(((Number) cell).doubleValue())) {
      return text(new BigDecimal(cell.toString()));
    }
    return strip(cell.toString());
  }

  /**
   * The text by which categories and classes are compared: {@code 7.0} is 7, and {@code TRUE} true.
   */
  public static String key(Object cell) {
    String text = composed(text(cell));
    int length = text.length();
    if (length > 2
        && text.charAt(length - 1) == '0'
        && (text.charAt(length - 2) < '0' || text.charAt(length - 3) < '0')) {
      Matcher whole = WHOLE.matcher(text);
      return whole.matches() ? whole.group(1) : text;
    }
    return text.equalsIgnoreCase("true") || text.equalsIgnoreCase("false")
        ? text.toLowerCase(Locale.ROOT)
        : text;
  }

  /** A {@linkplain #key key}, and the other ways in which programs commonly write it. */
  public static Stream<String> spellings(String key) {
    if (key.equals("true") || key.equals("false")) {
      return Stream.of(key, StringUtils.capitalize(key), key.toUpperCase(Locale.ROOT));
    }
    String decimal = key + ".0";
    return Stream.of(
        key,
        key(decimal).equals(key)
            ? decimal
            : java.text.Normalizer.normalize(key, java.text.Normalizer.Form.NFD));
  }

  /** The elements of a list, an array, or text such as {@code [1, 2]}; null for any other cell. */
  public static @Nullable List<?> elements(Object cell) {
    if (cell instanceof String text) {
      String bare = strip(text);
      return bare.startsWith("[") && bare.endsWith("]") ? parseList(bare) : null;
    } else if (cell instanceof Collection<?> collection) {
      return cell instanceof List<?> list ? list : new ArrayList<>(collection);
    } else if (cell.getClass().isArray()) {
      return IntStream.range(0, java.lang.reflect.Array.getLength(cell))
          .mapToObj(i -> java.lang.reflect.Array.get(cell, i))
          .toList();
    }
    return null;
  }

  /** Spreadsheets also pad with no-break spaces, which {@link String#strip} leaves. */
  public static String strip(String text) {
    int start = 0;
    int end = text.length();
    while (start < end && isPadding(text.charAt(start))) {
      start++;
    }
    while (start < end && isPadding(text.charAt(end - 1))) {
      end--;
    }
    return text.substring(start, end);
  }

  /** An accent may be one character with its letter, or a second one, as macOS writes it. */
  public static String composed(String text) {
    for (int i = 0; i < text.length(); i++) {
      if (text.charAt(i) >= FIRST_COMBINING) {
        return java.text.Normalizer.normalize(text, java.text.Normalizer.Form.NFC);
      }
    }
    return text;
  }

  private static boolean isPadding(char c) {
    return c <= ' ' || (c >= 0xA0 && (Character.isSpaceChar(c) || c == 0xFEFF || c == 0x200B));
  }

  /** JSON and Python's lists; failing that, DuckDB's, which have no quotes, and NumPy's. */
  private static @Nullable List<?> parseList(String text) {
    try {
      return LISTS.readValue(text);
    } catch (JsonProcessingException e) {
      if (e.getCause() instanceof StreamConstraintsException) {
        // It is too deep. Taking off a pair of brackets at a time would overflow the caller's
        // stack.
        return null;
      }
      String inner = text.substring(1, text.length() - 1).strip();
      return List.of(inner.split(inner.contains(",") ? "," : "\\s+", -1));
    }
  }

  /** Plain decimal notation only: Java's own parser also takes "1d", "1f" and hexadecimal. */
  private static double parse(String text) {
    boolean digits = false;
    for (int i = 0; i < text.length(); i++) {
      char c = text.charAt(i);
      boolean signed = (c == '-' || c == '+') && (i == 0 || (text.charAt(i - 1) | ' ') == 'e');
      if (c >= '0' && c <= '9') {
        digits = true;
      } else if (c != '.' && !signed && !(digits && (c | ' ') == 'e')) {
        return Double.NaN;
      }
    }
    try {
      return digits ? NumberInput.parseDouble(text, true) : Double.NaN;
    } catch (NumberFormatException e) {
      return Double.NaN;
    }
  }
}
