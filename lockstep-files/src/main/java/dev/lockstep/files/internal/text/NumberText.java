package dev.lockstep.files.internal.text;

import dev.lockstep.model.internal.cells.Cells;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * A number with a decimal comma, grouped digits, or a currency or percent sign, under each decimal
 * mark: NaN under one that it cannot have. Most say for themselves which is theirs, but {@code
 * 1,234} and {@code 1.234} do not.
 */
record NumberText(double withPoint, double withComma) {
  private static final int LONGEST = 64;

  /** Null for text that is no number. */
  static @Nullable NumberText of(String text) {
    if (!mayBeNumber(text)) {
      return null;
    }
    String bare = Cells.strip(text);
    NumberText simple = withOneMark(bare);
    return simple != null ? simple : Grammar.parse(signFirst(bare));
  }

  /** Whether a number has more to it than digits, points, a leading minus and leading spaces. */
  static boolean isDressed(String text) {
    boolean started = false;
    for (int i = 0; i < text.length(); i++) {
      char c = text.charAt(i);
      if (isDigit(c)) {
        started = true;
      } else if (c == '-' ? i == text.length() - 1 : c != '.' && (c != ' ' || started)) {
        return true;
      }
    }
    return false;
  }

  static boolean hasDigit(String text) {
    for (int i = 0; i < text.length(); i++) {
      if (isDigit(text.charAt(i))) {
        return true;
      }
    }
    return false;
  }

  boolean isAmbiguous() {
    return withPoint < withComma || withPoint > withComma;
  }

  /** Of one that is not ambiguous. */
  double value() {
    return Double.isNaN(withPoint) ? withComma : withPoint;
  }

  /** Spares words, dates and times the patterns. */
  private static boolean mayBeNumber(String text) {
    if (text.length() > LONGEST) {
      return false;
    }
    for (int i = 0; i < text.length(); i++) {
      char c = text.charAt(i);
      boolean dash = c == '-' && i > 0 && i < text.length() - 2 && isDigit(text.charAt(i - 1));
      if ((c >= 'A' && c <= 'z' && c != 'e' && c != 'E') || c == ':' || c == '/' || dash) {
        return false;
      }
    }
    return hasDigit(text);
  }

  /** Spares ordinary decimals the patterns too. Null for any other text. */
  private static @Nullable NumberText withOneMark(String text) {
    String pointed = text.replace(',', '.');
    int mark = pointed.indexOf('.');
    double decimal =
        mark > 0 && mark == pointed.lastIndexOf('.') ? Cells.number(pointed) : Double.NaN;
    if (Double.isNaN(decimal)) {
      return null;
    }
    int first = isDigit(text.charAt(0)) ? 0 : 1;
    int end = mark + 1;
    while (end < text.length() && isDigit(text.charAt(end))) {
      end++;
    }
    boolean mayGroup = end == mark + 4 && mark > first && mark <= first + 3;
    double grouped =
        mayGroup && text.charAt(first) != '0' ? Cells.number(pointed.replace(".", "")) : Double.NaN;
    return text.charAt(mark) == '.'
        ? new NumberText(decimal, grouped)
        : new NumberText(grouped, decimal);
  }

  /** Accountants write -5 as (5) or 5-. */
  private static String signFirst(String text) {
    boolean bracketed = text.startsWith("(") && text.endsWith(")");
    return bracketed || text.endsWith("-")
        ? "-" + text.substring(bracketed ? 1 : 0, text.length() - 1)
        : text;
  }

  private static boolean isDigit(char c) {
    return c >= '0' && c <= '9';
  }

  /** Compiled only for a file that needs it. */
  private static final class Grammar {
    private static final String SIGNS = "$\u20ac\u00a3\u00a5";
    private static final String GAPS = " '\u2019\u00a0\u202f";
    private static final Pattern DRESSED =
        Pattern.compile(
            "([-+\u2212]?)(?:[%1$s] ?)?(-?)([.,]?\\d[\\d.,%2$s]*?)([eE][-+]?\\d{1,3})?[%2$s]?([%%%1$s]?)"
                .formatted(SIGNS, GAPS));
    private static final Pattern WITH_POINT = digits(",", "\\.");
    private static final Pattern WITH_COMMA = digits("\\.", ",");

    static @Nullable NumberText parse(String text) {
      Matcher parts = DRESSED.matcher(text);
      if (!parts.matches()) {
        return null;
      }
      NumberText number =
          new NumberText(value(parts, WITH_POINT, '.'), value(parts, WITH_COMMA, ','));
      return Double.isNaN(number.value()) ? null : number;
    }

    private static double value(Matcher parts, Pattern digits, char mark) {
      if (!digits.matcher(parts.group(3)).matches()) {
        return Double.NaN;
      }
      StringBuilder plain = new StringBuilder();
      for (int i = 0; i < parts.group(3).length(); i++) {
        char c = parts.group(3).charAt(i);
        if (isDigit(c) || c == mark) {
          plain.append(c == mark ? '.' : c);
        }
      }
      plain.append(Objects.requireNonNullElse(parts.group(4), ""));
      String sign = parts.group(1) + parts.group(2);
      return (sign.isEmpty() || sign.equals("+") ? 1 : -1)
          * Double.parseDouble(plain.toString())
          / (parts.group(5).equals("%") ? 100 : 1);
    }

    private static Pattern digits(String group, String decimal) {
      return Pattern.compile(
          "(\\d*|[1-9]\\d{0,2}([" + group + GAPS + "]\\d{3})+)(" + decimal + "\\d*)?");
    }
  }
}
